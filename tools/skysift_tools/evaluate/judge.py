"""Say which of a picture's detections are people, and which people were missed. Or the same of its vehicles."""

from dataclasses import dataclass

import numpy as np

from skysift import boxes
from skysift.infer.detector import Detector
from skysift.tile.plan import plan_tiles
from skysift_engines.networks import VEHICLE_TYPES
from skysift_tools.labels.folder import Labelled

# The precision-recall curve goes down to this score, and takes this many detections of a picture.
LEAST_SCORE, MOST_DETECTIONS = 0.01, 500
# A box that fits its person, and one that would at least lead a searcher to them.
TIGHT_IOU, LOOSE_IOU = 0.5, 0.25
FALSE, IGNORED = -1, -2


@dataclass(frozen=True)
class Verdict:
    picture: Labelled
    megapixels: float
    people: np.ndarray
    found: np.ndarray  # best first
    scores: np.ndarray
    # For each detection: its person's index, FALSE or IGNORED.
    tight: np.ndarray
    loose: np.ndarray
    categories: list[str]

    def false_alarms(self, min_score: float) -> np.ndarray:
        """A mask of the detections."""
        return (self.loose == FALSE) & (self.scores >= min_score)

    def types(self, min_score: float) -> list[tuple[str, str]]:
        """Of each vehicle that was found: its type, and what it was taken for."""
        hits = np.flatnonzero((self.loose >= 0) & (self.scores >= min_score))
        return [(VEHICLE_TYPES[self.picture.types[self.loose[hit]]], self.categories[hit]) for hit in hits]

    def people_scores(self) -> np.ndarray:
        """The score with which each person was found, or -1."""
        scores = np.full(len(self.people), -1.0)
        scores[self.loose[self.loose >= 0]] = self.scores[self.loose >= 0]
        return scores


def judge(picture: Labelled, detector: Detector) -> Verdict:
    pixels, people, dont_care = picture.load()
    height, width = pixels.shape[:2]
    detections = detector.step(pixels, plan_tiles((width, height)))[: max(MOST_DETECTIONS, 2 * len(people))]
    found = np.array([each.bbox for each in detections]).reshape(-1, 4)
    tight, loose = (match(found, people, dont_care, least) for least in (TIGHT_IOU, LOOSE_IOU))
    scores = np.array([each.score for each in detections])
    categories = [each.category for each in detections]
    return Verdict(picture, width * height / 1e6, people, found, scores, tight, loose, categories)


def match(found: np.ndarray, people: np.ndarray, dont_care: np.ndarray, least_iou: float) -> np.ndarray:
    """COCO's rule: best first, each detection takes the free person that it fits best. One that takes nobody is
    ignored if `least_iou` of it lies in a don't-care region."""
    excused = (boxes.shared_areas(found[:, None], dont_care) >= least_iou * boxes.areas(found)[:, None]).any(1)
    matches = np.where(excused, IGNORED, FALSE)
    ious = boxes.ious(found[:, None], people)
    for index in np.flatnonzero((ious >= least_iou).any(1)):
        if ious[index].max() >= least_iou:
            matches[index] = ious[index].argmax()
            ious[:, matches[index]] = 0
    return matches
