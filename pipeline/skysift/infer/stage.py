"""Infer's process."""

import numpy as np

from skysift.config import FAINT_SCORE
from skysift.infer.detector import Detector
from skysift.messages import BackendChosen, Frame
from skysift.runtime.stage import Stage, Step


def main(stage: Stage) -> None:
    settings = stage.settings
    detector = Detector(settings.model, settings.backend, FAINT_SCORE, settings.classes)
    stage.pass_on(BackendChosen(detector.backend_name))
    stage.relay(stepper(detector))


def stepper(detector: Detector) -> Step:
    def step(frame: Frame, pixels: np.ndarray) -> None:
        frame.detections, features = detector.describe(pixels, frame.tiles)
        frame.features = features.tobytes()

    return step
