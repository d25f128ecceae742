"""Write frames as an H.264 MP4."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

TICK_S = Fraction(1, 90_000)
# x264's default look-ahead holds 40 frames, which is a quarter of our memory at 1080p.
QUICK = {"preset": "superfast", "tune": "zerolatency", "crf": "21"}


class VideoWriter:
    """The first frame sets the size. The file is written in fragments, so it plays even if the writer is killed."""

    def __init__(self, path: Path, options: dict[str, str] = QUICK) -> None:
        self._file = path.open("wb")
        fragments = {"movflags": "+empty_moov+default_base_moof+frag_keyframe", "frag_duration": "1000000"}
        self._container = av.open(self._file, "w", format="mp4", container_options=fragments)
        self._options = options
        self._stream: av.VideoStream | None = None
        self._held: av.VideoFrame | None = None

    def write(self, pixels: np.ndarray, offset_s: float) -> None:
        # H.264 wants even sides.
        pixels = cv2.copyMakeBorder(pixels, 0, pixels.shape[0] % 2, 0, pixels.shape[1] % 2, cv2.BORDER_REPLICATE)
        frame = av.VideoFrame.from_ndarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420), format="yuv420p")  # type: ignore[arg-type]
        frame.time_base, frame.pts = TICK_S, round(offset_s / TICK_S)
        # Each frame waits for the next, because the first two tell the encoder the rate.
        if self._held is not None:
            frame.pts = max(frame.pts, (self._held.pts or 0) + 1)
            self._encode(self._held, 1 / ((frame.pts - (self._held.pts or 0)) * TICK_S))
        self._held = frame

    def close(self) -> None:
        with self._file, self._container:
            if self._held is not None:
                self._container.mux(self._encode(self._held, Fraction(1)).encode())

    def _encode(self, frame: av.VideoFrame, fps: Fraction) -> av.VideoStream:
        if self._stream is None:
            self._stream = self._container.add_stream("h264", fps, self._options)
            coder = self._stream.codec_context
            coder.width, coder.height, coder.time_base = frame.width, frame.height, TICK_S
            # OpenCV converts by BT.601. Untold, players assume BT.709 for large frames.
            coder.colorspace = av.video.reformatter.Colorspace.ITU601
        self._container.mux(self._stream.encode(frame))
        return self._stream
