import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.mask import iou

from skysift import boxes

box = st.tuples(*[st.floats(-300, 300)] * 2, *[st.floats(1, 300)] * 2).map(np.array)


@given(box, box)
def test_overlap_agrees_with_coco(a, b):
    assert boxes.ious(a, b) == pytest.approx(iou([a.tolist()], [b.tolist()], [0])[0, 0], abs=1e-9)


@given(box)
def test_a_published_box_is_the_part_inside_the_frame(whole):
    part = boxes.clipped(whole, (200, 100))
    x, y, w, h = boxes.rounded(part)
    assert 0 <= x <= x + w <= 200 + 1e-9
    assert 0 <= y <= y + h <= 100 + 1e-9
    assert boxes.areas(part) == pytest.approx(boxes.shared_areas(whole, np.array([0, 0, 200, 100])), abs=1e-6)
