"""Keep some of a folder's pictures out of training, to score on."""

from collections import Counter
from pathlib import Path

from skysift_tools.labels.folder import Labelled

HELD_OUT_FOLDERS = {"val", "valid", "validation", "test", "val2017"}
HELD_OUT_EVERY = 10


def split(folder: Path, pictures: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Those to train on and those held out: as the folder itself splits them, else one group in ten."""
    held = [
        any(part.lower() in HELD_OUT_FOLDERS for part in each.sheet.picture.relative_to(folder).parts)
        for each in pictures
    ]
    if all(held) or not any(held):
        # Photos of one flight are near copies, so they share a side.
        groups = [each.sheet.group or str(each.sheet.picture.relative_to(folder)) for each in pictures]
        sizes = Counter(groups)
        # Smallest first, so that a set of few groups gives up few photos. A single group is all trained on.
        ranked = sorted(sizes, key=lambda group: (sizes[group], group))
        chosen = set(ranked[::HELD_OUT_EVERY] if len(ranked) > 1 else [])
        held = [group in chosen for group in groups]
    sides: tuple[list[Labelled], list[Labelled]] = [], []
    for each, out in zip(pictures, held, strict=True):
        sides[out].append(each)
    return sides
