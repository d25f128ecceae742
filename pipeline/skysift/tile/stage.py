"""Tile's process."""

import numpy as np

from skysift.messages import Frame
from skysift.runtime.stage import Stage
from skysift.tile.motion import CameraMotion
from skysift.tile.plan import plan_tiles


def main(stage: Stage) -> None:
    camera = CameraMotion()

    def step(frame: Frame, pixels: np.ndarray) -> None:
        motion = camera.step(pixels)
        frame.motion = None if motion is None else motion.ravel().tolist()
        frame.tiles = plan_tiles(frame.slot.size)

    stage.relay(step)
