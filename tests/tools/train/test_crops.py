import json

import cv2
import numpy as np

from skysift.boxes import clipped
from skysift_tools.train import crops, photos
from skysift_tools.train.photos import read_corpus


def test_a_box_stays_on_its_person_through_every_turn_and_scale(monkeypatch, labelled):
    monkeypatch.setattr(crops.Crops, "SOURCE_SHARES", (1.0, 0, 0, 0))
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
    drawn = [supply.draw() for _ in range(60)]
    whole = [crop for crop in drawn if np.allclose(clipped(crop.objects, (crops.CROP_PX,) * 2), crop.objects)]
    assert len(whole) > 10
    for crop in whole:
        np.testing.assert_allclose(
            cv2.boundingRect((crop.pixels[..., 0] > 128).view(np.uint8)), crop.objects[0], atol=2
        )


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
