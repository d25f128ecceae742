"""Find the people in a frame's tiles."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from skysift import boxes
from skysift.errors import InputError
from skysift.infer.merge import distinct, propose
from skysift.infer.pyramid import Pyramid
from skysift.infer.verify import CANDIDATE_SCORE, verify, weighed
from skysift.messages import Detection, Tile
from skysift_engines.backend import BackendError
from skysift_engines.choice import open_backend
from skysift_engines.networks import SCOUT, SHIPPED, VERIFIER, verifier_beside

# The networks were trained on far more people than any search holds.
PRIOR_LOG_ODDS = -0.75


def model_files(model: str, flag: str = "--model") -> tuple[Path, Path | None]:
    """The scout, and its verifier if it has one."""
    scout = SHIPPED.get(model, Path(model))
    if not scout.is_file():
        raise InputError(f"{flag} takes {', '.join(SHIPPED)} or an ONNX file, and there is no file {model}")
    verifier = verifier_beside(scout)
    return scout, verifier if verifier.exists() else None


class Detector:
    def __init__(self, model: str, backend: str, min_score: float) -> None:
        scout, verifier = model_files(model)
        try:
            with ExitStack() as opened:
                self._scout = opened.enter_context(closing(open_backend(backend, scout, SCOUT)))
                self._verifier = None
                if verifier:
                    chosen = self._scout.name.split()[0]
                    self._verifier = opened.enter_context(closing(open_backend(chosen, verifier, VERIFIER)))
                self._opened = opened.pop_all()
        except BackendError as error:
            raise InputError(str(error)) from error
        self.backend_name = self._scout.name
        self._min_score = min_score

    def step(self, pixels: np.ndarray, tiles: Sequence[Tile]) -> list[Detection]:
        """The detections in the frame's own pixels, best first."""
        pyramid = Pyramid(pixels)
        found = propose(self._scout, pyramid, tiles, min(self._min_score, CANDIDATE_SCORE))
        if self._verifier:
            found = verify(self._verifier, pyramid, found)
        found["score"] = weighed(found["score"], PRIOR_LOG_ODDS)
        return [
            Detection(boxes.rounded(each["box"]), round(float(each["score"]), 3), "person")
            for each in distinct(found[found["score"] >= self._min_score])
        ]

    def close(self) -> None:
        self._opened.close()
