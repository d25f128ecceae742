import re
import sys
from pathlib import Path

import pytest
from tests.command import assert_refused, free_endpoint, json_lines, started
from tests.command import skysift as command

import skysift

EXAMPLE = Path(__file__).parents[3] / "examples" / "subscriber.py"


def test_every_kind_of_subscriber_gets_what_the_log_gets(clip, tmp_path):
    endpoint = free_endpoint()
    with (
        started("watch", endpoint) as plain,
        started("watch", endpoint, "--json") as raw,
        started(endpoint, program=[sys.executable, EXAMPLE]) as example,
    ):
        for watcher in (plain, raw, example):
            assert "nothing heard" in watcher.stderr.readline()
        with started("run", clip[0], "--publish", endpoint, "--jsonl", tmp_path / "log", "--name", "left") as run:
            frames = list(skysift.subscribe(endpoint, timeout_s=30))
            printed = [watcher.communicate(timeout=30)[0] for watcher in (plain, raw, example)]
            assert [process.wait(30) for process in (run, plain, raw, example)] == [0] * 4

    logged = json_lines((tmp_path / "log").read_text())
    ids = {str(track["id"]) for message in logged for track in message["tracks"]}
    assert ids
    assert [(f.frame, [list(t.bbox) for t in f.tracks]) for f in frames] == [
        (message["frame"], [track["bbox"] for track in message["tracks"]]) for message in logged
    ]
    assert set(re.findall(r"#(\d+)", printed[0])) == set(re.findall(r"person (\d+)", printed[2])) == ids
    assert printed[0].splitlines()[-1].startswith("left ended")
    watched = json_lines(printed[1])
    assert [m for m in watched if m["topic"] == "detections"] == [{"topic": "detections"} | m for m in logged]
    assert {"state": "ended", "frames": 50, "dropped": 0, "unsearched": 0}.items() <= watched[-1].items()


def test_silence_is_an_error_and_not_an_empty_field():
    with pytest.raises(skysift.Silence):
        list(skysift.subscribe(free_endpoint(), timeout_s=0.2))


def test_a_mistyped_endpoint_or_topic_is_refused():
    assert_refused(command("watch", "5555"), "tcp://")
    with pytest.raises(ValueError, match="tracks"):
        list(skysift.subscribe(free_endpoint(), topics=["tracks"]))
