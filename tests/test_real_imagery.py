"""The accuracy targets, scored by the outside yardstick with default settings."""

import json
import subprocess
import sys

import cv2
import pytest
from tests.command import ANY_PORT, skysift


def score(shared, *arguments):
    return json.loads(subprocess.check_output([sys.executable, shared / "score.py", *arguments]))


def scanned(shared, tmp_path, images, labels, *flags):
    assert skysift("scan", images, "--min-score", 0.01, "--json", tmp_path / "found", *flags).returncode == 0
    return score(shared, "photos", labels, tmp_path / "found")


@pytest.mark.parametrize(("name", "ap50", "recall"), [("heridal-tiles", 0.85, 0.9), ("unicamp", 0.63, 0.49)])
def test_people_are_found_on_wild_ground_and_from_the_side(shared, tmp_path, name, ap50, recall):
    folder = shared / "data/eval" / name
    figures = scanned(shared, tmp_path, folder / "images", folder / "labels.json")
    assert figures["ap50"] > ap50 and figures["recall_at_p90"] > recall


def test_black_hot_is_searched_as_well_as_white_hot(shared, tmp_path):
    folder = shared / "data/eval/hit-uav"
    for path in (folder / "images").iterdir():
        cv2.imwrite(str(tmp_path / path.name), 255 - cv2.imread(str(path)))
    white, black = (
        scanned(shared, tmp_path, images, folder / "labels.json", "--model", "thermal")["ap50"]
        for images in (folder / "images", tmp_path)
    )
    assert black > white - 0.03 > 0.7


@pytest.mark.parametrize("name", ["group2_1", "person9", "person12_2"])
def test_the_labelled_person_is_held(shared, tmp_path, name):
    video = shared / "data/video" / f"{name}.mp4"
    assert skysift("run", video, *ANY_PORT, "--jsonl", tmp_path / "frames").returncode == 0
    assert score(shared, "video", video.with_suffix(".txt"), tmp_path / "frames")["held"] >= 0.8


def test_a_car_in_a_photo_that_training_left_out_is_found_only_when_asked_for(shared):
    photo = shared / "data/train/terrain/brighton_DJI_0034.jpg"
    assert ": car " in skysift("scan", photo, "--classes", "person,vehicle").stdout
    assert ": car " not in skysift("scan", photo).stdout
