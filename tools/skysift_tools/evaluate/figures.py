"""Sum verdicts up as average precision, recall and false alarms."""

from collections import Counter
from itertools import pairwise

import msgspec
import numpy as np

from skysift_tools.evaluate.judge import IGNORED, Verdict

# A person's longest side.
SIZE_EDGES_PX = (0, 12, 20, 40, 80, 200, np.inf)


class SizeRecall(msgspec.Struct):
    px: str
    people: int
    recall: float


class Figures(msgspec.Struct):
    """A share of nothing is None."""

    pictures: int
    people: int
    ap50: float | None
    ap25: float | None
    recall_at_p90: float | None
    # The rest are at this score.
    min_score: float
    precision: float | None
    recall: float | None
    false_alarms: int
    false_alarms_per_picture: float
    false_alarms_per_12_megapixels: float
    recall_by_size: list[SizeRecall]
    # If vehicles stand for the people: of those found of each type, the share that was given that type.
    right_type: dict[str, float] | None

    @property
    def noun(self) -> str:
        return "people" if self.right_type is None else "vehicles"

    def text(self) -> str:
        rows = {
            "AP50": self.ap50,
            "AP25": self.ap25,
            "Recall at 90% precision": self.recall_at_p90,
            f"From a score of {self.min_score:g}:": "",
            "  Precision": self.precision,
            "  Recall": self.recall,
            **{f"    {size.px} px ({size.people})": size.recall for size in self.recall_by_size},
            "  False alarms a picture": self.false_alarms_per_picture,
            "  False alarms in 12 MP": self.false_alarms_per_12_megapixels,
            **{f"  Right type: {name}": share for name, share in (self.right_type or {}).items()},
        }
        cells = {
            name: "unknown" if value is None else value if value == "" else f"{value:.3f}"
            for name, value in rows.items()
        }
        lines = [f"{name:28}{cell}".rstrip() for name, cell in cells.items()]
        return "\n".join([f"{self.pictures} pictures, {self.people} {self.noun}", *lines])


def curve(verdicts: list[Verdict], tight: bool) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision after each detection, best first."""
    matches = np.concatenate([each.tight if tight else each.loose for each in verdicts])
    matches = matches[np.argsort(-np.concatenate([each.scores for each in verdicts]), kind="stable")]
    hits = np.cumsum(matches[matches != IGNORED] >= 0)
    return hits / max(sum(len(each.people) for each in verdicts), 1), hits / np.arange(1, len(hits) + 1)


def figures(verdicts: list[Verdict], min_score: float, vehicles: bool = False) -> Figures:
    found = np.concatenate([each.people_scores() for each in verdicts]) >= min_score
    sizes = np.concatenate([each.people[:, 2:].max(1) for each in verdicts])
    false = sum(int(each.false_alarms(min_score).sum()) for each in verdicts)
    tight, loose = curve(verdicts, tight=True), curve(verdicts, tight=False)
    bands = {
        f"{low} to {high}" if high < np.inf else f"over {low}": found[(sizes > low) & (sizes <= high)]
        for low, high in pairwise(SIZE_EDGES_PX)
    }
    anyone = len(found) > 0
    return Figures(
        pictures=len(verdicts),
        people=len(found),
        ap50=_average_precision(*tight) if anyone else None,
        ap25=_average_precision(*loose) if anyone else None,
        recall_at_p90=float(loose[0][loose[1] >= 0.9].max(initial=0)) if anyone else None,
        min_score=min_score,
        precision=float(found.sum() / (found.sum() + false)) if found.any() or false else None,
        recall=float(found.mean()) if anyone else None,
        false_alarms=false,
        false_alarms_per_picture=false / len(verdicts),
        false_alarms_per_12_megapixels=12 * false / sum(each.megapixels for each in verdicts),
        recall_by_size=[SizeRecall(px, len(band), float(band.mean())) for px, band in bands.items() if len(band)],
        right_type=_right_types(verdicts, min_score) if vehicles else None,
    )


def _right_types(verdicts: list[Verdict], min_score: float) -> dict[str, float]:
    pairs = [pair for each in verdicts for pair in each.types(min_score)]
    return {name: pairs.count((name, name)) / count for name, count in Counter(true for true, _ in pairs).most_common()}


def _average_precision(recall: np.ndarray, precision: np.ndarray) -> float:
    """COCO's: the mean, over 101 recalls, of the best precision that reaches each."""
    best = np.maximum.accumulate(np.append(precision, 0)[::-1])[::-1]
    return float(best[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())
