import numpy as np
import pytest

from skysift_tools.train.crops import CROP_PX, Crop

torch = pytest.importorskip("torch")

from skysift_tools.train.loss import targets  # noqa: E402
from skysift_tools.train.replay import Mix, Replay, rows_of  # noqa: E402

NONE = np.empty((0, 4))


def fresh(*crops):
    return torch.tensor(np.stack([crop.pixels for crop in crops])), torch.tensor(np.stack([*map(rows_of, crops)]))


def blank(shade=0):
    return np.full((CROP_PX, CROP_PX, 3), shade, np.uint8)


def test_the_wanted_cells_point_at_the_person_in_every_view():
    torch.manual_seed(0)
    crop = Crop(blank(), np.array([[40.0, 70, 20, 44]]), NONE)
    crop.pixels[70:114, 40:60] = 255
    pixels, rows = Replay(Mix(1, 1, 30, 4), CROP_PX, "cpu").batch(*fresh(crop))
    truth = targets(rows)
    for view, wanted, box in zip(pixels, truth.wanted, truth.box, strict=True):
        centre = (view[..., 0] > 128).nonzero().float().mean(0).flip(0) + 0.5
        pointed = (wanted.nonzero().flip(1) + 0.5) * 8 + box[:2, wanted > 0].T
        assert len(pointed) and (pointed - centre).abs().max() < 0.01


def test_a_dont_care_region_is_neither_wanted_nor_ground():
    truth = targets(fresh(Crop(blank(), NONE, np.array([[40.0, 80, 40, 40]])))[1])
    assert truth.wanted.sum() == 0
    assert (truth.ground[0] == 0).nonzero().tolist() == [
        [row, column] for row in range(10, 15) for column in range(5, 10)
    ]


def test_the_crop_that_fooled_the_network_comes_again():
    torch.manual_seed(0)
    replay = Replay(Mix(2, 20, 0, 10), CROP_PX, "cpu")
    pixels, _ = replay.batch(*fresh(Crop(blank(), NONE, NONE), Crop(blank(255), NONE, NONE)))
    replay.rate(torch.where(pixels.mean((1, 2, 3)) > 128, 0.9, 0.1))
    pixels, _ = replay.batch(*fresh(Crop(blank(), NONE, NONE)))
    assert (pixels[1:].mean((1, 2, 3)) > 128).all()
