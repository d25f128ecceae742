import json
import struct

import cv2
import numpy as np
import pytest
from tests.command import assert_refused, skysift
from tests.scenes import add_person, lawn

from skysift import boxes


@pytest.fixture
def card(tmp_path):
    """Two photos of one name in different folders, and where the person is in each."""
    people = {}
    for folder, x in (("100MEDIA", 90), ("101MEDIA", 300)):
        pixels, path = lawn(400, 300), tmp_path / folder / "DJI_0001.JPG"
        people[str(path)] = add_person(pixels, x, 150, "lie")
        path.parent.mkdir()
        cv2.imwrite(str(path), pixels)
    return people


def test_each_photo_is_searched_once_under_its_own_path(card, tmp_path):
    done = skysift("scan", tmp_path, tmp_path / "100MEDIA", "--json", "-")
    results = json.loads(done.stdout)
    assert [result["file_name"] for result in results] == list(card)
    for result in results:
        assert result.keys() == {"file_name", "category", "bbox", "score"}
        assert boxes.ious(np.array(result["bbox"]), card[result["file_name"]]) > 0.5


def test_results_are_printed_without_json(card, tmp_path):
    assert [line.split(":")[0] for line in skysift("scan", tmp_path).stdout.splitlines()] == list(card)


def test_unreadable_photos_are_named_and_the_rest_are_kept(card, tmp_path):
    (tmp_path / "000.jpg").write_bytes(b"junk")
    (tmp_path / "001.bmp").write_bytes(
        b"BM" + struct.pack("<IIIIiiHH", 0, 0, 54, 40, 20_000, 20_000, 1, 24) + bytes(99)
    )
    done = skysift("scan", tmp_path, "--json", tmp_path / "out.json")
    assert done.returncode == 2
    assert all(words in done.stderr for words in ("000.jpg: not a picture", "200 megapixels", "2 of 4 photos"))
    assert len(json.loads((tmp_path / "out.json").read_text())) == 2


def test_bad_arguments_are_one_line(card, clip, tmp_path):
    photo = next(iter(card))
    assert_refused(skysift("scan", tmp_path / "missing"), "No such file")
    assert_refused(skysift("scan", clip[0]), "skysift run")
    assert_refused(skysift("scan", photo, "--min-score", "50"), "--min-score")
    assert_refused(skysift("scan", tmp_path, "--json", photo), "overwrite")


def test_classes_choose_what_is_reported(card, tmp_path):
    for classes, count in (("Person, vehicle", 2), ("car,bus", 0)):
        assert len(json.loads(skysift("scan", tmp_path, "--json", "-", "--classes", classes).stdout)) == count
    assert_refused(skysift("scan", tmp_path, "--classes", "person,dog"), "two-wheeler", "dog")
