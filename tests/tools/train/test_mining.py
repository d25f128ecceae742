import numpy as np

from skysift_tools.train.crops import Crop
from skysift_tools.train.mining import Pool, sort_out


def patches(*shades):
    return np.broadcast_to(np.array(shades, np.uint8)[:, None, None, None], (len(shades), 64, 64, 3))


def test_the_doubtful_are_neither_people_nor_false_alarms():
    person, mostly_outside, region = [20, 20, 20, 40], [190, 100, 40, 40], [100, 100, 50, 50]
    crop = Crop(np.zeros((200, 200, 3)), np.array([person, mostly_outside], float), np.array([region], float))
    on, half_on, leg, stone = [22, 22, 20, 40], [20, 40, 20, 40], [20, 50, 8, 10], [100, 20, 20, 20]
    found = np.array([on, half_on, leg, stone, [110, 110, 20, 20], [190, 100, 10, 40]], float)
    assert [part.tolist() for part in sort_out(found, crop)] == [[on], [person], [leg, stone]]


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
