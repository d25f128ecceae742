import cv2
import numpy as np
import pytest

from skysift.tile.motion import CameraMotion

POINTS = np.array([[[100.0, 100], [860, 100], [480, 270], [100, 440], [860, 440]]])


def motion_between(first, second):
    camera = CameraMotion()
    assert camera.step(first) is None
    return camera.step(second)


@pytest.mark.parametrize(
    ("shift", "turn_deg", "zoom"),
    [((0, 0), 0, 1), ((9, -4), 0, 1), ((-90, 50), 0, 1), ((5, 5), 4, 1), ((0, 0), 0, 1.06)],
)
def test_pans_turns_and_zooms_are_measured_to_a_pixel(ground, shift, turn_deg, zoom):
    true = cv2.getRotationMatrix2D((480, 270), turn_deg, zoom) + np.array([[0, 0, shift[0]], [0, 0, shift[1]]])
    moved = cv2.warpAffine(ground, true, (960, 540), borderMode=cv2.BORDER_WRAP)
    motion = motion_between(ground[:540, :960], moved)
    np.testing.assert_allclose(cv2.perspectiveTransform(POINTS, motion), cv2.transform(POINTS, true), atol=1)


@pytest.mark.parametrize("noise", [0, 2, 10])
def test_motion_over_fog_is_unknown(noise):
    first, second = np.random.default_rng(0).normal(200, noise, (2, 540, 960, 3)).astype(np.uint8)
    assert motion_between(first, second) is None


def test_motion_across_a_cut_or_a_change_of_size_is_unknown(ground):
    assert motion_between(ground[:540, :960], ground[800:1340, 400:1360]) is None
    assert motion_between(ground[:540, :960], ground[:480, :640]) is None


@pytest.mark.parametrize("shape", [(1, 1), (3, 1400), (1400, 2), (20, 20)])
def test_a_sliver_of_a_frame_is_no_error(ground, shape):
    pixels = np.ascontiguousarray(ground[: shape[0], : shape[1]])
    motion = motion_between(pixels, pixels)
    assert motion is None or np.allclose(motion, np.eye(3), atol=0.5)
