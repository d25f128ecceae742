"""Capture's process: decode the source into the ring, waiting for a free slot so that a file loses no frame."""

import time

from skysift.capture.sources import open_source
from skysift.messages import Done, End, Frame
from skysift.runtime.stage import Stage


def main(stage: Stage) -> None:
    source = open_source(stage.settings.source, stage.settings.folder_fps)
    unused = list(range(stage.settings.slots))
    started = time.monotonic()
    for picture in source:
        step_ms = {stage.name: 1000 * (time.monotonic() - started)}
        done = Done(unused.pop()) if unused else stage.links.receive()
        assert isinstance(done, Done)
        slot = stage.ring.write(done.slot, picture.pixels)
        stage.pass_on(Frame(picture.number, picture.offset_s, slot, started, source.expected, step_ms))
        started = time.monotonic()
    stage.pass_on(End(source.passed))
