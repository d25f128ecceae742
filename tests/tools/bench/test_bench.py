import sys

import av
import pytest
from tests.command import assert_refused, skysift

from skysift.errors import SkysiftError
from skysift_tools.bench.footage import film, pan
from skysift_tools.bench.measure import measure


def test_all_processes_together_stay_under_a_gigabyte_at_1080p():
    done = skysift("bench", "--frames", 80, "--rounds", 1)
    name, *_, memory, unit = done.stdout.splitlines()[2].split()
    assert (name, unit) == ("skysift", "MB")
    assert 150 < int(memory) < 1000


def test_the_footage_has_the_stated_rate_and_key_frames(tmp_path):
    film(tmp_path / "pan.mp4", pan("360p", 90), None)
    with av.open(tmp_path / "pan.mp4") as video:
        assert [n for n, frame in enumerate(video.decode(video=0)) if frame.key_frame] == [0, 30, 60]
    assert (tmp_path / "pan.mp4").stat().st_size * 8 / 3 == pytest.approx(2e6, rel=0.35)


def test_a_side_that_skips_frames_gets_no_figure():
    with pytest.raises(SkysiftError, match="9 of 30 frames"):
        measure([sys.executable, "-c", "print('{}\\n' * 9)"], 30)


def test_a_missing_peer_is_one_line(tmp_path):
    assert_refused(skysift("bench", "--peer", tmp_path / "python"), "make bench")
