"""`skysift run`: search one source."""

import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from skysift.config import Settings
from skysift.errors import InputError
from skysift.messages import Detections, Mode
from skysift_tools.cli.options import Backend, Model, Publish, check_output
from skysift_tools.cli.terminal import log, progress

if TYPE_CHECKING:
    import numpy as np

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(
    source: Annotated[str, Argument(help="A video file, or a folder of frames.")],
    jsonl: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each `detections` message as a line of JSON. - is standard output."),
    ] = None,
    annotate: Annotated[
        Path | None, Option(metavar="OUT.mp4", help="Write the video with the tracks drawn on it.")
    ] = None,
    publish: Publish = Settings.publish,
    name: Annotated[str, Option(envvar="SKYSIFT_NAME", help="The `source` in messages.")] = Settings.name,
    model: Model = Settings.model,
    backend: Backend = Settings.backend,
    folder_fps: Annotated[
        float, Option(envvar="SKYSIFT_FOLDER_FPS", help="The rate at which a folder's frames were filmed.")
    ] = Settings.folder_fps,
) -> None:
    """Find and follow the people in a video, and publish them."""
    search(Settings(source, name, publish, model, backend, folder_fps), "file", jsonl, annotate)


def search(
    settings: Settings,
    mode: Mode,
    jsonl: Path | None,
    annotate: Path | None,
    on_frame: Callable[[Detections], None] = lambda message: None,
) -> None:
    from skysift.runtime.supervisor import Supervisor

    outputs = _outputs(settings, jsonl, annotate)
    supervisor, started = Supervisor(settings, mode), time.monotonic()
    ids: set[int] = set()
    signalled: list[int] = []

    def stop(number: int, _: object) -> None:
        # If the first could not get through, as when an output blocks, a second ends the process.
        signal.signal(number, signal.SIG_DFL)
        signalled.append(number)
        supervisor.stop()

    with ExitStack() as undo, progress("frames") as advance:
        for number in STOP_SIGNALS:
            # nohup ignores SIGHUP for us, and must go on doing so.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, stop))
        writers = []

        def output(message: Detections, pixels: "np.ndarray") -> None:
            # Opened only now, so that a mistyped source does not wipe the last run's files.
            while outputs:
                kind, path = outputs.pop()
                writers.append(undo.enter_context(closing(kind(path))))
            for writer in writers:
                writer.write(message, pixels)
            on_frame(message)
            ids.update(track.id for track in message.tracks)
            advance(
                message.frame + 1,
                supervisor.expected_frames,
                f"{len(message.tracks)} in view, {len(ids)} tracks so far",
            )

        supervisor.run(output)

    frames, seconds = supervisor.vitals.frames, time.monotonic() - started
    log.info("%s: %d frames in %.1f s, %d tracks", "stopped" if signalled else "done", frames, seconds, len(ids))
    if signalled:
        raise Exit(128 + signalled[0])


def _outputs(settings: Settings, jsonl: Path | None, annotate: Path | None) -> list[tuple[type, Path]]:
    """Each writer's class and file."""
    source = Path(settings.source)
    used = [source, Path(settings.model)]
    outputs: list[tuple[type, Path]] = []
    if jsonl:
        from skysift.outputs.jsonl import JsonLines

        check_output("--jsonl", jsonl, used)
        outputs.append((JsonLines, jsonl))
    if annotate:
        from skysift.outputs.annotate import AnnotatedVideo

        check_output("--annotate", annotate, [*used, *(path for _, path in outputs)])
        if annotate.suffix.lower() != ".mp4":
            raise InputError(f"--annotate {annotate}: the name must end in .mp4")
        outputs.append((AnnotatedVideo, annotate))
    return outputs
