import json

import cv2
import numpy as np
import pytest
from tests.command import assert_refused, skysift
from tests.exports import LAYOUTS, write
from tests.scenes import add_person, lawn

from skysift_engines.openvino_backend import OpenVINOBackend
from skysift_engines.scout import SHIPPED_SCOUT
from skysift_tools.train import crops, photos
from skysift_tools.train.photos import read_corpus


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


def test_a_box_stays_on_its_person_through_every_turn_and_scale(monkeypatch, labelled):
    monkeypatch.setattr(crops, "SOURCE_SHARES", np.array([1.0, 0, 0, 0]))
    monkeypatch.setattr(crops, "PROCEDURAL_GROUNDS", 0)
    monkeypatch.setattr(crops, "recolour", lambda pixels, *_: pixels)
    monkeypatch.setattr(crops, "degrade", lambda pixels, *_: pixels)
    monkeypatch.setattr(crops, "blotches", lambda rng, shape, *_: np.zeros(shape[:2]))
    pixels = cv2.ellipse(np.zeros((2000, 2000, 3), np.uint8), (1000, 900), (12, 30), 0, 0, 360, (255, 0, 0), -1)
    cv2.imwrite(str(labelled / "images" / "a.png"), pixels)
    labels = json.loads((labelled / "labels.json").read_text())
    labels["annotations"][0]["bbox"] = [988, 870, 25, 61]
    (labelled / "labels.json").write_text(json.dumps(labels))
    supply = crops.Crops(read_corpus([labelled], None, None), np.random.default_rng(0))
    whole = [crop for crop in (supply.draw() for _ in range(60)) if abs(crop.people[0, :2] - 50).max() < 45]
    assert len(whole) > 10
    for crop in whole:
        np.testing.assert_allclose(cv2.boundingRect((crop.pixels[..., 0] > 128).view(np.uint8)), crop.people[0], atol=2)


def test_a_folder_too_large_for_memory_is_held_in_turns(tmp_path, monkeypatch):
    for shade in range(12):
        cv2.imwrite(str(tmp_path / f"site_{shade}.png"), np.full((100, 100, 3), shade, np.uint8))
    monkeypatch.setattr(photos, "ALBUM_BYTES", 100_000)
    (album,) = read_corpus([], tmp_path, None).terrain
    rng, seen = np.random.default_rng(0), set()
    for _ in range(25):
        album.turn(rng)
        assert len(album.photos) == 3
        seen |= {photo.levels[0][0, 0, 0] for photo in album.photos}
    assert seen == set(range(12))


@pytest.mark.parametrize("training", [False, True])
def test_fine_tuning_starts_from_what_the_shipped_scout_says(labelled, training):
    torch = pytest.importorskip("torch")
    from skysift_tools.train.start import starting_scout

    supply = crops.Crops(read_corpus([labelled], None, None), np.random.default_rng(0))
    batch = np.stack([supply.draw().pixels for _ in range(16)])
    shipped = np.stack(OpenVINOBackend(SHIPPED_SCOUT).run(list(batch)))[:, 0]
    scout = starting_scout("person", lambda: torch.from_numpy(batch)).train(training)
    assert shipped.max() > 0.7
    np.testing.assert_allclose(scout(torch.from_numpy(batch))[:, 0].detach().sigmoid(), shipped, atol=0.15)


def test_a_short_fine_tuning_still_finds_the_person(labelled, tmp_path):
    pytest.importorskip("torch")
    done = skysift("model", "train", labelled, "--out", tmp_path, "--steps", 10)
    assert done.returncode == 0, done.stderr
    found = skysift("scan", labelled / "images", "--model", done.stdout.strip())
    assert found.stdout.count("person") == 1
    other = skysift("model", "train", labelled, "--out", tmp_path, "--from", "random")
    assert other.returncode == 2 and "holds a run from person" in other.stderr


def test_training_learns_resumes_and_ships_a_model_that_agrees_with_torch(labelled, tmp_path, ground, monkeypatch):
    torch = pytest.importorskip("torch")
    from skysift_tools.train.fit import fit, trained_scout
    from skysift_tools.train.network import boxes

    checkpoint = tmp_path / "checkpoint.pt"
    done = skysift("model", "train", labelled, "--out", tmp_path, "--steps", 2, "--from", "random")
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'scout.onnx'}\n"), done.stderr

    tile = ground[:64, :96].copy()
    with torch.no_grad():
        raw = trained_scout(checkpoint)(torch.from_numpy(tile)[None])
    for name, tolerance in (("scout-float.onnx", 1e-4), ("scout.onnx", 0.05)):
        (cells,) = OpenVINOBackend(tmp_path / name).run([tile])
        np.testing.assert_allclose(cells[0], raw[0, 0].sigmoid(), rtol=tolerance)
        np.testing.assert_allclose(cells[1:], boxes(raw)[0], atol=10 * tolerance)

    monkeypatch.setattr(crops, "PROCEDURAL_GROUNDS", 2)
    steps, losses = zip(*fit(read_corpus([labelled], None, None), checkpoint, 40, 0, "random"), strict=True)
    assert steps == tuple(range(3, 41))
    assert np.mean(losses[-5:]) < 0.85 * np.mean(losses[:5])


def test_a_bad_label_is_one_line(tmp_path):
    pytest.importorskip("torch")
    folder = write(tmp_path / "set", LAYOUTS["kitti"] | {"label_2/a.txt": "\nCar 0 0 0 1 1 9 9\n"})
    assert_refused(skysift("model", "train", folder, "--out", tmp_path), "a.txt, line 2")


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_start_that_is_no_scout_is_refused(labelled, tmp_path, content):
    pytest.importorskip("torch")
    (tmp_path / "other.onnx").write_bytes(content)
    done = skysift("model", "train", labelled, "--out", tmp_path, "--from", tmp_path / "other.onnx")
    assert done.returncode == 2 and "other.onnx" in done.stderr.splitlines()[-1]
