"""Capture's process: decode the source into the ring."""

import time

from skysift.capture.pace import CameraPace, FilePace
from skysift.capture.sources import open_source
from skysift.messages import Done, End, Frame
from skysift.runtime.stage import Stage


def main(stage: Stage) -> None:
    def receive(wait: bool) -> Done | None:
        done = stage.links.receive() if wait or stage.links.waiting(0) else None
        assert isinstance(done, Done | None)
        return done

    source = open_source(stage.settings.source, stage.settings.folder_fps)
    pace = (CameraPace if stage.settings.realtime else FilePace)(stage.settings.slots, receive)
    started = time.monotonic()
    for picture in source:
        step_ms = {stage.name: 1000 * (time.monotonic() - started)}
        if turn := pace.admit(picture.offset_s, started):
            slot = stage.ring.write(turn.slot, picture.pixels)
            frame = Frame(picture.number, picture.offset_s, slot, turn.captured_at, source.expected, step_ms)
            frame.focus, frame.budget_px, frame.skipped = turn.focus, turn.budget_px, turn.skipped
            stage.pass_on(frame)
        started = time.monotonic()
    stage.pass_on(End(source.passed))
