"""Draw the precision-recall curve, and a sheet of the worst mistakes."""

import heapq
import warnings
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from skysift import boxes
from skysift.errors import printable
from skysift_tools.evaluate.figures import Figures, curve
from skysift_tools.evaluate.judge import LOOSE_IOU, TIGHT_IOU, Verdict

ROWS, COLUMNS = 2, 10
LABEL_COLOUR, DETECTION_COLOUR = "lime", "magenta"
# A crop spans this many of its box's lengths.
SURROUND, LEAST_CROP_PX = 2.5, 64
NAME_LETTERS = 24


def draw_curve(verdicts: list[Verdict], figures: Figures, path: Path) -> None:
    figure = Figure((6, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.01))
    axes.set_title(f"{figures.pictures} pictures, {figures.people} {figures.noun}")
    axes.grid(alpha=0.3)
    if figures.people:
        axes.plot(*curve(verdicts, tight=False), label=f"IoU {LOOSE_IOU}: AP {figures.ap25:.3f}")
        axes.plot(*curve(verdicts, tight=True), label=f"IoU {TIGHT_IOU}: AP {figures.ap50:.3f}")
        if figures.recall is not None and figures.precision is not None:
            axes.plot(figures.recall, figures.precision, "ko", label=f"From a score of {figures.min_score:g}")
        axes.legend(loc="lower left")
    figure.savefig(path)


def draw_mistakes(verdicts: list[Verdict], min_score: float, path: Path) -> None:
    # Each is how bad it is, its picture's number, its box and its score.
    false, missed = [], []
    for number, each in enumerate(verdicts):
        wrong = each.false_alarms(min_score)
        false += [(score, number, box, score) for box, score in zip(each.found[wrong], each.scores[wrong], strict=True)]
        # A person in plain view is a worse miss than a speck.
        missed += [
            ((min_score - max(score, 0)) * box[2:].max(), number, box, score)
            for box, score in zip(each.people, each.people_scores(), strict=True)
            if score < min_score
        ]

    figure = Figure((1.55 * COLUMNS, 4.1 * ROWS), layout="constrained")
    figure.supxlabel("Labels are green, and detections magenta.")
    cells = defaultdict(list)
    kinds = {"False alarms, surest first": false, "Misses, plainest first": missed}
    for part, (title, mistakes) in zip(figure.subfigures(2, squeeze=False).flat, kinds.items(), strict=True):
        part.suptitle(f"{title}: {len(mistakes)} in all")
        worst = heapq.nlargest(ROWS * COLUMNS, mistakes, key=lambda mistake: mistake[0])
        for place, (_, number, box, score) in enumerate(worst, 1):
            cells[number].append((part.add_subplot(ROWS, COLUMNS, place), box, score))
    for number, wanted in cells.items():
        pixels = verdicts[number].picture.load()[0]
        for axes, box, score in wanted:
            _draw_crop(axes, pixels, verdicts[number], box, score, min_score)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a file's name in a script that the font lacks
        figure.savefig(path)


def _draw_crop(
    axes: Axes, pixels: np.ndarray, verdict: Verdict, box: np.ndarray, score: float, min_score: float
) -> None:
    side = round(max(SURROUND * box[2:].max(), LEAST_CROP_PX))
    x, y = (boxes.centres(box) - side / 2).round().tolist()
    crop = cv2.warpAffine(pixels, np.array([[1.0, 0, -x], [0, 1, -y]]), (side, side))
    axes.imshow(crop[..., ::-1], extent=(x, x + side, y + side, y), interpolation="lanczos")
    for shown, colour in (
        (verdict.people, LABEL_COLOUR),
        (verdict.found[verdict.scores >= min_score], DETECTION_COLOUR),
    ):
        for left, top, w, h in shown[boxes.shared_areas(shown, np.array([x, y, side, side])) > 0]:
            axes.add_patch(Rectangle((left, top), w, h, fill=False, color=colour, linewidth=0.8))
    name = printable(verdict.picture.sheet.picture.name)
    name = name if len(name) <= NAME_LETTERS else "..." + name[3 - NAME_LETTERS :]
    scored = f"score {score:.2f}" if score >= 0 else "not seen"
    axes.set_title(f"{name}\n{box[0]:.0f}, {box[1]:.0f}: {scored}", fontsize=7, parse_math=False)
    axes.set(xlim=(x, x + side), ylim=(y + side, y))
    axes.set_axis_off()
