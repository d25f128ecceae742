import json

import cv2
import numpy as np
import pytest
from tests.command import assert_refused, skysift
from tests.scenes import add_person, lawn

from skysift_engines.openvino_backend import OpenVINOBackend
from skysift_tools.train import crops
from skysift_tools.train.photos import make_photo, split


@pytest.fixture
def labelled(tmp_path):
    folder, pixels = tmp_path / "labelled", lawn(400, 300)
    (folder / "images").mkdir(parents=True)
    box = add_person(pixels, 200, 150).tolist()
    cv2.imwrite(str(folder / "images" / "a.png"), pixels)
    labels = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": 7, "bbox": box}],
        "categories": [{"id": 7, "name": "person"}],
    }
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder


def test_a_box_stays_on_its_person_through_every_turn_and_scale(monkeypatch):
    monkeypatch.setattr(crops, "SOURCE_SHARES", np.array([1.0, 0, 0, 0]))
    monkeypatch.setattr(crops, "PROCEDURAL_GROUNDS", 0)
    monkeypatch.setattr(crops, "recolour", lambda pixels, *_: pixels)
    monkeypatch.setattr(crops, "degrade", lambda pixels, *_: pixels)
    monkeypatch.setattr(crops, "blotches", lambda rng, shape, *_: np.zeros(shape[:2]))
    pixels = cv2.ellipse(np.zeros((2000, 2000, 3), np.uint8), (1000, 900), (12, 30), 0, 0, 360, (255, 0, 0), -1)
    supply = crops.Crops(
        crops.Corpus([make_photo(pixels, "", [[988, 870, 25, 61]], [])], [], []), np.random.default_rng(0)
    )
    whole = [crop for crop in (supply.draw() for _ in range(60)) if abs(crop.people[0, :2] - 50).max() < 45]
    assert len(whole) > 10
    for crop in whole:
        np.testing.assert_allclose(cv2.boundingRect((crop.pixels[..., 0] > 128).view(np.uint8)), crop.people[0], atol=2)


def test_no_group_is_on_both_sides_of_the_split():
    photos = [make_photo(lawn(8, 8), f"flight{n % 25}", [], []) for n in range(90)]
    trained, held = ({photo.group for photo in side} for side in split(photos))
    assert (len(trained), len(held), trained & held) == (22, 3, set())


def test_training_learns_resumes_and_ships_a_model_that_agrees_with_torch(labelled, tmp_path, ground, monkeypatch):
    torch = pytest.importorskip("torch")
    from skysift_tools.train.fit import fit, trained_scout
    from skysift_tools.train.network import boxes

    checkpoint = tmp_path / "checkpoint.pt"
    done = skysift("model", "train", labelled, "--out", tmp_path, "--steps", 2, "--no-imagenet")
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'scout.onnx'}\n"), done.stderr

    tile = ground[:64, :96].copy()
    with torch.no_grad():
        raw = trained_scout(checkpoint)(torch.from_numpy(tile)[None])
    for name, tolerance in (("scout-float.onnx", 1e-4), ("scout.onnx", 0.05)):
        (cells,) = OpenVINOBackend(tmp_path / name).run([tile])
        np.testing.assert_allclose(cells[0], raw[0, 0].sigmoid(), rtol=tolerance)
        np.testing.assert_allclose(cells[1:], boxes(raw)[0], atol=10 * tolerance)

    monkeypatch.setattr("skysift_tools.train.fit.WARM_UP_STEPS", 1)
    monkeypatch.setattr(crops, "PROCEDURAL_GROUNDS", 2)
    steps, losses = zip(*fit(crops.read_corpus([labelled], None, None), checkpoint, 40, 0, False), strict=True)
    assert steps == tuple(range(3, 41))
    assert np.mean(losses[-5:]) < 0.85 * np.mean(losses[:5])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"person"', '"cat"', "no category"),
        ('"image_id": 1', '"image_id": 2', "image 2"),
        ("a.png", "b.png", "b.png"),
        ('"bbox"', '"box"', "bbox"),
    ],
)
def test_bad_labels_are_one_line(labelled, tmp_path, old, new, cause):
    pytest.importorskip("torch")
    path = labelled / "labels.json"
    path.write_text(path.read_text().replace(old, new))
    assert_refused(skysift("model", "train", labelled, "--out", tmp_path, "--no-imagenet"), cause)
