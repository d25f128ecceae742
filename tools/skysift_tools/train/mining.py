"""Gather the scout's candidates on fresh crops, as people and as false alarms, for both networks to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from skysift import boxes
from skysift.infer.merge import propose
from skysift.infer.pyramid import Pyramid
from skysift.infer.verify import CANDIDATE_SCORE, corrections
from skysift.tile.plan import plan_tiles
from skysift_engines.backend import Backend
from skysift_engines.networks import PATCH_PX
from skysift_tools.train.augment import recolour
from skysift_tools.train.crops import CROP_PX, PERSON_PX, SEEN_SHARE, Crop, Crops
from skysift_tools.train.photos import Corpus

# Wide, because false alarms are rare. People and false alarms come from the same crops, so that no edge, blur or
# colour tells them apart.
MINED_CROP_PX = 352
# From this score, a false alarm is worth showing to the scout again.
HARD_SCORE = 0.38
# A candidate is a person from the first overlap, and a false alarm under the second.
PERSON_IOU, FALSE_IOU = 0.42, 0.28
# From one crop, or crowds and scree would be all that is learnt.
MOST_PEOPLE, MOST_FALSE = 3, 6
DONT_CARE_SHARE = 0.3


class MinedCrops(Crops):
    """More of the wild ground and the scree, where a search's false alarms are."""

    SOURCE_SHARES = (0.24, 0.16, 0.2, 0.4)
    GROUND_SCALES = (0.45, 1.5)

    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        super().__init__(corpus, rng, MINED_CROP_PX)


@dataclass(frozen=True)
class Mined:
    people: np.ndarray  # patches
    corrections: np.ndarray  # of each person's box
    false_alarms: np.ndarray


def _candidates(
    scout: Backend, crops: MinedCrops, count: int, min_score: float
) -> Iterator[tuple[Crop, Pyramid, np.ndarray]]:
    """Each crop's boxes, best first."""
    tiles = plan_tiles((MINED_CROP_PX, MINED_CROP_PX))
    for _ in range(count):
        crop = crops.draw()
        pyramid = Pyramid(crop.pixels)
        found = propose(scout, pyramid, tiles, min_score)
        yield crop, pyramid, found[np.argsort(-found["score"], kind="stable")]["box"]


class HardSpots:
    """The places where the scout takes ground for a person, to cut its crops round."""

    def __init__(self, scout: Backend, crops: MinedCrops, count: int) -> None:
        self.spots = [
            (crop, centre)
            for crop, _, found in _candidates(scout, crops, count, HARD_SCORE)
            for centre in boxes.centres(sort_out(found, crop)[2][:MOST_FALSE])
        ]

    def draw(self, rng: np.random.Generator) -> Crop:
        crop, centre = self.spots[rng.integers(len(self.spots))]
        x, y = np.clip(centre - rng.uniform(0.2, 0.8, 2) * CROP_PX, 0, MINED_CROP_PX - CROP_PX).astype(int)
        shift = np.array([x, y, 0, 0])
        pixels = recolour(crop.pixels[y : y + CROP_PX, x : x + CROP_PX], rng, 0.25)
        return Crop(pixels, crop.people - shift, crop.dont_care - shift)


def mine(scout: Backend, crops: MinedCrops, count: int, rng: np.random.Generator) -> Mined:
    """The verifier's patches, from `count` crops."""
    people, wanted, false_alarms = [], [], []
    for crop, pyramid, found in _candidates(scout, crops, count, CANDIDATE_SCORE):
        right, truth, wrong = sort_out(found, crop)
        # Tiny people far outnumber the rest, and show least.
        chosen = np.argsort(-truth[:, 2:].max(1) * rng.random(len(truth)))[:MOST_PEOPLE]
        people += [pyramid.patch(box) for box in right[chosen]]
        wanted.append(corrections(right[chosen], truth[chosen]))
        false_alarms += [pyramid.patch(box) for box in wrong[:MOST_FALSE]]
    stacks = [np.array(each, np.uint8).reshape(-1, PATCH_PX, PATCH_PX, 3) for each in (people, false_alarms)]
    return Mined(stacks[0], np.concatenate(wanted).astype(np.float32), stacks[1])


def sort_out(found: np.ndarray, crop: Crop) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates that are people, their true boxes, and the false alarms. The doubtful are in neither."""
    seen = boxes.clipped(crop.people, crop.pixels.shape[1::-1])
    plain = (boxes.areas(seen) > SEEN_SHARE * boxes.areas(crop.people)) & (seen[:, 2:].max(1) >= PERSON_PX[0])
    people, doubtful = seen[plain], np.concatenate([seen[~plain], crop.dont_care])
    ious = boxes.ious(found[:, None], people)
    best = ious.max(1, initial=0)
    least_areas = np.minimum(boxes.areas(found)[:, None], boxes.areas(doubtful))
    excused = (boxes.shared_areas(found[:, None], doubtful) > DONT_CARE_SHARE * least_areas).any(1)
    right = best >= PERSON_IOU
    truth = people[ious[right].argmax(1)] if right.any() else people[:0]
    return found[right], truth, found[(best < FALSE_IOU) & ~excused]


class Pool:
    """The false alarms of all rounds so far, each with the verifier's features when it was last trained on."""

    def __init__(self, features: int) -> None:
        self.patches = np.empty((0, PATCH_PX, PATCH_PX, 3), np.uint8)
        self.features = np.empty((0, features), np.float32)

    def add(self, patches: np.ndarray) -> None:
        self.patches = np.concatenate([self.patches, patches])
        unknown = np.full((len(patches), self.features.shape[1]), np.nan, np.float32)
        self.features = np.concatenate([self.features, unknown])

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Indices in random order, among them as many of the new patches as fit."""
        order = rng.permutation(len(self.patches))
        new_first = order[np.argsort(~np.isnan(self.features[order, 0]), kind="stable")]
        return rng.permutation(np.resize(new_first, count))

    def cap(self, most: int) -> None:
        """Drop those nearest the centroid: they are the commonplace ones, which have been learnt."""
        if len(self.patches) > most:
            distances = np.linalg.norm(self.features - np.nanmean(self.features, 0), axis=1)
            kept = np.argsort(-distances)[:most]
            self.patches, self.features = self.patches[kept], self.features[kept]
