import re

import av
from tests.command import ANY_PORT, json_lines, skysift


def test_the_demo_finds_its_people_and_leaves_a_video(tmp_path):
    done = skysift("demo", *ANY_PORT, cwd=tmp_path)
    # One of the eight is dressed in the colour of the ground.
    assert re.match("Found [78] of 8 people. False tracks: 0.", done.stdout), done.stderr
    out = tmp_path / "skysift-demo"
    messages = json_lines((out / "detections.jsonl").read_text())
    assert {message["mode"] for message in messages} == {"demo"}
    with av.open(out / "annotated.mp4") as video:
        frames = sum(1 for _ in video.decode(video=0))
    assert frames == len(messages) == len(json_lines((out / "truth.jsonl").read_text())) == 300


def test_an_empty_flight_gives_at_most_one_track_a_minute(tmp_path):
    assert skysift("demo", "--people", 0, "--seconds", 60, "--seed", 11, "--out", tmp_path, *ANY_PORT).returncode == 0
    messages = json_lines((tmp_path / "detections.jsonl").read_text())
    assert len(messages) == 900
    assert len({track["id"] for message in messages for track in message["tracks"]}) <= 1
