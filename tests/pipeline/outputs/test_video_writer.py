import av
import numpy as np
import pytest

from skysift.outputs.video import VideoWriter


@pytest.mark.parametrize("offsets_s", [[0], [0, 0.04, 0.08, 0.5, 0.54]])
def test_frames_keep_their_times_and_colours_at_odd_and_changing_sizes(tmp_path, offsets_s):
    writer = VideoWriter(tmp_path / "out.mp4")
    for n, offset_s in enumerate(offsets_s):
        writer.write(np.full((721 + 10 * n, 1281, 3), (200, 40, 120), np.uint8), offset_s)
    writer.close()
    with av.open(tmp_path / "out.mp4") as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(offsets_s)
    np.testing.assert_allclose(frames[-1].to_ndarray(format="bgr24").mean((0, 1)), (200, 40, 120), atol=4)
