"""Run the four stages on one source, and hold what must outlive them: the stream, the outputs and `health`."""

import logging
import time
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

from skysift.config import Settings
from skysift.errors import InputError, SkysiftError, printable
from skysift.messages import BackendChosen, Detections, Done, End, Failure, Frame, Health, Mode, Notice, Published
from skysift.runtime.health import Vitals
from skysift.runtime.processes import Crew, start_stages
from skysift.runtime.publisher import publisher

log = logging.getLogger(__name__)

HEALTH_EVERY_S = 1.0
# How soon a death or a request to stop is noticed.
POLL_S = 0.1

# Gets each frame's message and its pixels. The frame's slot is held meanwhile, so an output loses nothing.
Output = Callable[[Detections, np.ndarray], None]


class Supervisor:
    def __init__(self, settings: Settings, mode: Mode) -> None:
        self.vitals = Vitals()
        self.expected_frames: int | None = None
        self._settings = settings
        self._header: dict[str, Any] = {"source": printable(settings.name), "run": uuid.uuid4().hex[:12], "mode": mode}
        self._started = time.time()
        self._stopping = False
        self._stalled = False

    def stop(self) -> None:
        """Make `run` return after the frame in hand. Safe in a signal handler."""
        self._stopping = True

    def run(self, output: Output) -> None:
        """Search the source to its end. However it ends, subscribers are told and nothing is left running."""
        with publisher(self._settings.publish) as (endpoint, publish), start_stages(self._settings) as crew:
            error = None
            try:
                self._supervise(crew, endpoint, publish, output)
            except BaseException as failure:
                error = printable(str(failure)) or type(failure).__name__
                raise
            finally:
                publish(Health(**self._header, time=time.time(), error=error, **self.vitals.report(crew, ended=True)))

    def _supervise(self, crew: Crew, endpoint: str, publish: Callable[[Published], None], output: Output) -> None:
        health_due = time.monotonic()
        while not self._stopping:
            if time.monotonic() >= health_due:
                health_due = time.monotonic() + HEALTH_EVERY_S
                publish(Health(**self._header, time=time.time(), error=None, **self.vitals.report(crew, ended=False)))
                self._tell_of_stall()
            if not crew.links.waiting(POLL_S):
                # Only now, so that the frames that got past a dying stage are not lost.
                if death := crew.death():
                    raise SkysiftError(death)
                continue
            match crew.links.receive():
                case Frame() as frame:
                    message = self._detections(frame)
                    publish(message)
                    self.vitals.count(frame)
                    self.expected_frames = frame.expected
                    output(message, crew.ring.read(frame.slot))
                    crew.links.send("capture", Done(frame.slot.index, frame.focus, self.vitals.px_per_s()))
                    if self.vitals.frames == 1:
                        log.info("searching with %s, publishing on %s", self.vitals.backend, endpoint)
                case BackendChosen(name):
                    self.vitals.backend = name
                case Notice(level, text):
                    log.log(level, "%s", text)
                    if level >= logging.WARNING:
                        self.vitals.warnings.append(text)
                case Failure(text, bad_input):
                    raise (InputError if bad_input else SkysiftError)(text)
                case End(frames):
                    self.vitals.source_frames = frames
                    return
        self.vitals.warnings.append("stopped before the end of the source")

    def _detections(self, frame: Frame) -> Detections:
        return Detections(
            **self._header,
            frame=frame.number,
            time=round(self._started + frame.offset_s, 6),
            size=frame.slot.size,
            detections=frame.detections,
            tracks=frame.tracks,
        )

    def _tell_of_stall(self) -> None:
        stall = self.vitals.stall()
        if stall and not self._stalled:
            log.warning("%s", stall)
        self._stalled = bool(stall)
