"""Decode a video file, to its last readable frame, and say where it is broken."""

import logging
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from skysift.capture.picture import Picture
from skysift.config import MAX_PIXELS
from skysift.errors import InputError

log = logging.getLogger(__name__)

# FFmpeg would play a text file as a picture of its letters, and fetch whatever a playlist names.
NOT_VIDEO_FORMATS = {"tty", "bin", "xbin", "adf", "idf", "hls", "dash", "concat", "sdp", "rtsp", "rtp"}
# For a stream with neither timestamps nor a rate. It only paces the tracker.
ASSUMED_FPS = 25
# A file may say that it is this much longer than its frames without being cut.
SLACK_FRAMES = 2.5
# Damage this close to the last is the same damage.
SAME_DAMAGE_FRAMES = 30


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._container = _open(path)
        streams = [s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams:
            raise InputError(f"{path}: the file holds no video")
        # A drone may add a small preview stream.
        self._stream = max(streams, key=lambda s: s.width * s.height if s.codec_context else -1)
        if not self._stream.codec_context:
            raise InputError(f"{path}: there is no decoder for its kind of video")
        if self._stream.width * self._stream.height > MAX_PIXELS:
            raise InputError(f"{path}: its frames are over the limit of {MAX_PIXELS // 10**6} megapixels")
        self._period_s = 1 / float(self._stream.guessed_rate or self._stream.average_rate or ASSUMED_FPS)
        self._stated_s = (self._container.duration or 0) / av.time_base
        self.expected = self._stream.frames or round(self._stated_s / self._period_s) or None
        self.passed = 0
        self._packets = 0
        self._read_to_s = 0.0  # in any stream, since sound may outlast the picture
        self._demuxer_complained = False

    def __iter__(self) -> Iterator[Picture]:
        converter = VideoReformatter()
        offset_s, last_stamp_s = -self._period_s, None
        good, damaged = -1, None  # the last frame that was given, and the last that was not whole
        with self._container:
            for frame in self._decode():
                number, self.passed = self.passed, self.passed + 1
                if frame is None or frame.is_corrupt:
                    if good >= 0 and (damaged is None or number - damaged > SAME_DAMAGE_FRAMES):
                        log.warning(
                            "%s is damaged or cut at frame %d (%.2f s)", self._path, number, offset_s + self._period_s
                        )
                    damaged = number
                if frame is None:
                    continue
                if good < 0 and damaged is not None:
                    log.warning("%s is damaged at its start, up to frame %d", self._path, number)
                # Stamps may be missing, or start again where recordings were joined.
                stamped = frame.time is not None and last_stamp_s is not None and frame.time > last_stamp_s
                offset_s += frame.time - last_stamp_s if stamped else self._period_s * (number - good)  # type: ignore[operator]
                good, last_stamp_s = number, frame.time
                pixels = converter.reformat(frame, format="bgr24").to_ndarray()
                yield Picture(number, offset_s, np.rot90(pixels, round(frame.rotation / 90)))
            if good < 0:
                raise InputError(f"{self._path}: no frame of the video can be decoded")
            if self._ends_early():
                stated = f", of the {self.expected} frames that it states" if (self.expected or 0) > good + 1 else ""
                log.warning("%s is cut short: it breaks after frame %d (%.2f s)%s", self._path, good, offset_s, stated)
                self.passed = max(self.passed, self.expected or 0)

    def _decode(self) -> Iterator[av.VideoFrame | None]:
        """Each frame, and None for each that cannot be decoded."""
        for packet in self._demux():
            try:
                yield from self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                yield None

    def _demux(self) -> Iterator[av.Packet | None]:
        """The video's packets, then None, which makes the decoder give up the frames that it holds."""
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    self._read_to_s = max(
                        self._read_to_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    )
                if packet.stream_index == self._stream.index and packet.size:
                    self._packets += 1
                    self._demuxer_complained = packet.is_corrupt
                    yield packet
        except av.FFmpegError:
            self._demuxer_complained = True
        yield None

    def _ends_early(self) -> bool:
        if self._demuxer_complained:
            return True
        if self._container.format.name == "mpegts":
            # It states no length, but is made of whole packets: 188 bytes, or 192 from a camcorder.
            return all(self._path.stat().st_size % size for size in (188, 192, 204))
        if self._packets == self._stream.frames:
            return False
        stated_s = max(
            self._stated_s, self._stream.frames * self._period_s if self._container.format.name == "avi" else 0
        )
        return stated_s - self._read_to_s > SLACK_FRAMES * self._period_s


def _open(path: Path) -> InputContainer:
    allowed = ",".join(name for name in av.formats_available if name not in NOT_VIDEO_FORMATS)
    try:
        return av.open(
            f"file:{path}",
            container_options={"protocol_whitelist": "file", "format_whitelist": allowed},
        )
    except PermissionError as error:
        raise InputError.about(path, error) from error
    except av.FFmpegError as error:
        if _is_mp4(path):
            raise InputError(
                f"{path}: the MP4 has lost its index (moov), as when a recording or a copy is cut short"
            ) from error
        raise InputError(f"{path}: not a video file, or one whose header is damaged") from error


def _is_mp4(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8)[4:] == b"ftyp"
