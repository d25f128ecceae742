import numpy as np

from skysift.infer.merge import propose
from skysift.infer.pyramid import Pyramid
from skysift.tile.plan import plan_tiles
from skysift_engines.networks import SCOUT, SHIPPED
from skysift_engines.openvino_backend import OpenVINOBackend
from skysift_tools.train.crops import CROP_PX, Crop, Crops
from skysift_tools.train.mining import HardSpots, MinedCrops, Pool, sort_out
from skysift_tools.train.photos import Corpus


def patches(*shades):
    return np.broadcast_to(np.array(shades, np.uint8)[:, None, None, None], (len(shades), 64, 64, 3))


def test_the_doubtful_are_neither_people_nor_false_alarms():
    person, mostly_outside, region = [20, 20, 20, 40], [190, 100, 40, 40], [100, 100, 50, 50]
    crop = Crop(np.zeros((200, 200, 3)), np.array([person, mostly_outside], float), np.array([region], float))
    on, half_on, leg, stone = [22, 22, 20, 40], [20, 40, 20, 40], [20, 50, 8, 10], [100, 20, 20, 20]
    found = np.array([on, half_on, leg, stone, [110, 110, 20, 20], [190, 100, 10, 40]], float)
    assert [part.tolist() for part in sort_out(found, crop)] == [[on], [person], [leg, stone]]


def test_hard_spots_are_crops_that_fool_the_scout_again(monkeypatch):
    monkeypatch.setattr("skysift_tools.train.crops.PROCEDURAL_GROUNDS", 4)
    rng, scout = np.random.default_rng(0), OpenVINOBackend(SHIPPED["person"], SCOUT)
    corpus = Corpus([], [], [])
    hard = HardSpots(scout, MinedCrops(corpus, rng), 80)

    def fooled(crops):
        tiles = plan_tiles((CROP_PX, CROP_PX))
        return np.mean([len(sort_out(propose(scout, Pyramid(c.pixels), tiles, 0.35)["box"], c)[2]) > 0 for c in crops])

    plain = Crops(corpus, rng)
    assert fooled(hard.draw(rng) for _ in range(60)) > 1.5 * fooled(plain.draw() for _ in range(60))


def test_the_pool_drops_what_lies_nearest_its_centroid():
    pool = Pool(features=1)
    pool.add(patches(0, 48, 50, 53, 100))
    pool.features[:, 0] = pool.patches[:, 0, 0, 0]
    pool.cap(3)
    assert sorted(pool.patches[:, 0, 0, 0]) == sorted(pool.features[:, 0]) == [0, 53, 100]


def test_new_false_alarms_are_trained_on_first():
    pool = Pool(features=1)
    pool.add(patches(*range(50)))
    pool.features[:] = 0
    pool.add(patches(1, 2, 3))
    assert {50, 51, 52} < set(pool.draw(5, np.random.default_rng(0)))
