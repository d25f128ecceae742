"""Track's process."""

import numpy as np

from skysift.messages import Frame
from skysift.runtime.stage import Stage
from skysift.track.tracker import Tracker


def main(stage: Stage) -> None:
    tracker = Tracker()

    def step(frame: Frame, pixels: np.ndarray) -> None:
        motion = None if frame.motion is None else np.reshape(frame.motion, (3, 3))
        frame.tracks = tracker.step(pixels, frame.offset_s, motion, frame.detections)

    stage.relay(step)
