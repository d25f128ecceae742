import struct

import cv2
import numpy as np
import pytest

from skysift.capture.images import read_image
from skysift.capture.sources import open_source
from skysift.errors import InputError


def save(path, grey):
    path.write_bytes(cv2.imencode(".png", np.full((8, 8, 3), grey, np.uint8))[1])


def test_frames_go_in_natural_order_without_the_clutter_of_a_card(tmp_path):
    for name, grey in {"f10.PNG": 3, "F2.png": 2, "f1.png": 1, "._f1.png": 9, "notes.txt": 9}.items():
        save(tmp_path / name, grey)
    pictures = [(p.number, p.offset_s, p.pixels[0, 0, 0]) for p in open_source(str(tmp_path), 4)]
    assert pictures == [(0, 0, 1), (1, 0.25, 2), (2, 0.5, 3)]


def test_a_damaged_frame_is_named_and_keeps_its_number(tmp_path, caplog):
    for number in range(4):
        save(tmp_path / f"{number}.png", number)
    (tmp_path / "0.png").write_bytes(b"")
    (tmp_path / "2.png").write_bytes(b"junk")
    assert [picture.number for picture in open_source(str(tmp_path), 10)] == [1, 3]
    assert "0.png: the file is empty" in caplog.text
    assert "2.png: not a picture" in caplog.text


def test_a_photo_is_turned_as_its_exif_says(tmp_path, ground):
    jpeg = cv2.imencode(".jpg", ground[:40, :64])[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    (tmp_path / "plain.jpg").write_bytes(jpeg)
    (tmp_path / "turned.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    np.testing.assert_array_equal(read_image(tmp_path / "turned.jpg"), np.rot90(read_image(tmp_path / "plain.jpg"), -1))


def test_a_cut_photo_is_refused_and_not_half_searched(tmp_path, ground):
    (tmp_path / "cut.jpg").write_bytes(cv2.imencode(".jpg", ground)[1][:200_000])
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "cut.jpg")
