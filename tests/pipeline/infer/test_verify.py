import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.scenes import add_person, lawn

from skysift import boxes
from skysift.config import LIKELY_SCORE
from skysift.infer import verify
from skysift.infer.merge import CANDIDATE
from skysift.infer.pyramid import PATCH_LENGTHS, Pyramid
from skysift_engines.networks import PATCH_PX, SHIPPED, VERIFIER, verifier_beside
from skysift_engines.openvino_backend import OpenVINOBackend

BOXES = st.tuples(st.integers(0, 300), st.integers(0, 300), st.integers(20, 300), st.integers(20, 300))


@pytest.fixture(scope="module")
def verifier():
    return OpenVINOBackend(verifier_beside(SHIPPED["person"]), VERIFIER)


def candidates(*rows):
    return np.array([(box, score, False, 0, 0) for box, score in rows], CANDIDATE)


@given(BOXES)
def test_a_patch_has_its_candidate_in_the_middle(box):
    x, y, w, h = box
    pixels = np.zeros((601, 603, 3), np.uint8)
    pixels[y : y + h, x : x + w] = 0, 255, 0
    patch = Pyramid(pixels).patch(np.array(box, float)).astype(int)
    shown = np.array(cv2.boundingRect((patch[..., 1] - patch[..., 0] > 127).view(np.uint8)))
    sides = np.array([w, h]) / max(w, h) * PATCH_PX / PATCH_LENGTHS
    np.testing.assert_allclose(shown, [*(PATCH_PX - sides) / 2, *sides], atol=1.5)


@given(BOXES, st.floats(0.5, 2), st.floats(-10, 10))
def test_a_correction_makes_the_person_of_the_candidate(box, scale, shift):
    candidate = np.array([box], float)
    person = candidate * [1, 1, scale, 1] + [shift, -shift, 0, 30]
    wanted = verify.corrections(candidate, person)
    if wanted[:, 2:].min() > -3:
        np.testing.assert_allclose(verify.refined(candidate, wanted), person, atol=1e-6)


def test_a_person_is_raised_and_boxed_better_and_bare_ground_is_dropped(verifier):
    pixels = lawn(300, 200)
    person = add_person(pixels, 100, 100)
    askew = person + np.array([4, -4, 3, 3])
    raised, dropped = verify.verify(verifier, Pyramid(pixels), candidates((askew, 0.4), ([200, 80, 30, 40], 0.6)))
    assert raised["score"] > LIKELY_SCORE > dropped["score"]
    assert boxes.ious(raised["box"], person) > boxes.ious(askew, person)


def test_nobody_is_lost_past_the_limit(verifier, monkeypatch):
    monkeypatch.setattr(verify, "MOST_VERIFIED", 5)
    pixels = lawn(800, 200)
    found = candidates(*((add_person(pixels, x, 100), 0.8) for x in range(50, 750, 80)))
    assert (verify.verify(verifier, Pyramid(pixels), found)["score"] > LIKELY_SCORE).tolist() == [True] * 9
