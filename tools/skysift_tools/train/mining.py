"""Gather the scout's candidates on fresh crops, as people and as false alarms, for the verifier to learn from."""

from dataclasses import dataclass

import numpy as np

from skysift import boxes
from skysift.infer.merge import propose
from skysift.infer.pyramid import Pyramid
from skysift.infer.verify import CANDIDATE_SCORE, corrections
from skysift.tile.plan import plan_tiles
from skysift_engines.backend import Backend
from skysift_engines.networks import PATCH_PX
from skysift_tools.train.crops import OBJECT_PX, SEEN_SHARE, Crop, Crops
from skysift_tools.train.kinds import Kind
from skysift_tools.train.photos import Corpus
from skysift_tools.train.thermal import THERMAL_SCALE, ThermalCrops

# Wide, because false alarms are rare. People and false alarms come from the same crops, so that no edge, blur or
# colour tells them apart.
MINED_CROP_PX = 352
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


class MinedThermalCrops(ThermalCrops):
    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        super().__init__(corpus, rng, MINED_CROP_PX)

    def draw(self) -> Crop:
        """With its labels shrunk as its pixels are."""
        crop = super().draw()
        return Crop(crop.pixels, crop.objects * THERMAL_SCALE, crop.dont_care * THERMAL_SCALE)


def crops_to_mine(kind: Kind, corpus: Corpus, rng: np.random.Generator) -> Crops:
    return (MinedThermalCrops if kind == "thermal" else MinedCrops)(corpus, rng)


@dataclass(frozen=True)
class Mined:
    people: np.ndarray  # patches
    corrections: np.ndarray  # of each person's box
    false_alarms: np.ndarray


def mine(scout: Backend, crops: Crops, count: int, rng: np.random.Generator) -> Mined:
    """The verifier's patches, from `count` crops."""
    people, wanted, false_alarms = [], [], []
    for _ in range(count):
        crop = crops.draw()
        pyramid = Pyramid(crop.pixels)
        found = propose(scout, pyramid, plan_tiles(pyramid.size), CANDIDATE_SCORE)
        right, truth, wrong = sort_out(found[np.argsort(-found["score"], kind="stable")]["box"], crop)
        # Tiny people far outnumber the rest, and show least.
        chosen = np.argsort(-truth[:, 2:].max(1) * rng.random(len(truth)))[:MOST_PEOPLE]
        people += [pyramid.patch(box) for box in right[chosen]]
        wanted.append(corrections(right[chosen], truth[chosen]))
        false_alarms += [pyramid.patch(box) for box in wrong[:MOST_FALSE]]
    stacks = [np.array(each, np.uint8).reshape(-1, PATCH_PX, PATCH_PX, 3) for each in (people, false_alarms)]
    return Mined(stacks[0], np.concatenate(wanted).astype(np.float32), stacks[1])


def sort_out(found: np.ndarray, crop: Crop) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates that are people, their true boxes, and the false alarms. The doubtful are in neither."""
    seen = boxes.clipped(crop.objects, crop.pixels.shape[1::-1])
    plain = (boxes.areas(seen) > SEEN_SHARE * boxes.areas(crop.objects)) & (seen[:, 2:].max(1) >= OBJECT_PX[0])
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
