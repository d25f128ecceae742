import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from skysift_tools.evaluate.figures import figures
from skysift_tools.evaluate.judge import LOOSE_IOU, TIGHT_IOU, Verdict, match

NONE = np.empty((0, 4))


def verdict(people, found, scores, dont_care=NONE):
    people, found = np.reshape(people, (-1, 4)).astype(float), np.reshape(found, (-1, 4)).astype(float)
    matches = (match(found, people, dont_care, least) for least in (TIGHT_IOU, LOOSE_IOU))
    return Verdict(None, 6.0, people, found, np.array(scores), *matches, ["person"] * len(found))


def coco(rows, images):
    result = COCO()
    boxes = [row | {"id": n, "category_id": 1, "area": 1} for n, row in enumerate(rows, 1)]
    result.dataset = {"images": [{"id": n} for n in range(images)], "categories": [{"id": 1}], "annotations": boxes}
    result.createIndex()
    return result


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_pycocotools(seed):
    rng = np.random.default_rng(seed)
    verdicts, truth, guesses = [], [], []
    for image in range(12):
        people, regions, stray = (
            rng.uniform((0, 0, 15, 15), (150, 150, 50, 50), (rng.poisson(n), 4)) for n in (5, 1, 3)
        )
        found = np.concatenate([abs(people + rng.normal(0, 4, people.shape)), abs(people[:2] + 3), stray])
        scores = np.sort(rng.random(len(found)))[::-1]
        verdicts.append(verdict(people, found, scores, regions))
        truth += [
            {"image_id": image, "bbox": b, "iscrowd": n >= len(people)} for n, b in enumerate([*people, *regions])
        ]
        guesses += [{"image_id": image, "bbox": b, "score": s} for b, s in zip(found, scores, strict=True)]
    for row in truth + guesses:
        row["bbox"] = row["bbox"].tolist()
    run = COCOeval(coco(truth, 12), coco(guesses, 12), "bbox")
    run.params.iouThrs = np.array([TIGHT_IOU, LOOSE_IOU])
    run.evaluate()
    run.accumulate()
    result = figures(verdicts, 0.5)
    assert [result.ap50, result.ap25] == pytest.approx(run.eval["precision"][:, :, 0, 0, -1].mean(1))


def test_counts_are_taken_at_the_score_asked_for():
    small, large, stone = [0, 0, 8, 16], [50, 0, 30, 60], [200, 0, 30, 30]
    result = figures([verdict([small, large], [large, stone, large, small], [0.9, 0.8, 0.6, 0.3])], 0.5)
    assert (result.recall, result.precision, result.recall_at_p90) == (0.5, 1 / 3, 0.5)
    assert (result.false_alarms_per_picture, result.false_alarms_per_12_megapixels) == (2, 4)
    assert [(size.px, size.recall) for size in result.recall_by_size] == [("12 to 20", 0), ("40 to 80", 1)]


def test_a_share_of_nothing_is_unknown():
    result = figures([verdict([], [], [])], 0.5)
    assert (result.ap50, result.recall, result.precision, result.false_alarms) == (None, None, None, 0)
    assert "unknown" in result.text()
