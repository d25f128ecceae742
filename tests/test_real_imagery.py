"""The accuracy targets, scored by the outside yardstick with default settings."""

import json
import subprocess
import sys

import pytest
from tests.command import ANY_PORT, skysift


def score(shared, *arguments):
    return json.loads(subprocess.check_output([sys.executable, shared / "score.py", *arguments]))


def test_people_are_found_on_wild_ground(shared, tmp_path):
    tiles = shared / "data/eval/heridal-tiles"
    assert skysift("scan", tiles / "images", "--min-score", 0.01, "--json", tmp_path / "found").returncode == 0
    assert score(shared, "photos", tiles / "labels.json", tmp_path / "found")["ap50"] >= 0.55


@pytest.mark.parametrize("name", ["group2_1", "person9", "person12_2"])
def test_the_labelled_person_is_held(shared, tmp_path, name):
    video = shared / "data/video" / f"{name}.mp4"
    assert skysift("run", video, *ANY_PORT, "--jsonl", tmp_path / "frames").returncode == 0
    assert score(shared, "video", video.with_suffix(".txt"), tmp_path / "frames")["held"] >= 0.8
