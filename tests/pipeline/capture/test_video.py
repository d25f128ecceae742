import re
import socket
import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from skysift.capture.sources import open_source
from skysift.errors import InputError

FRAMES = 40
KINDS = {
    "index-first.mp4": ("h264", {"movflags": "+faststart"}),
    "fragments.mp4": ("h264", {"movflags": "+empty_moov+frag_keyframe"}),
    "clip.mkv": ("h264", {}),
    "no-length.mkv": ("h264", {"live": "1"}),
    "clip.ts": ("h264", {}),
    "clip.avi": ("mjpeg", {}),
    "clip.flv": ("h264", {}),
    "bare.h264": ("h264", {}),
    "h265.mov": ("hevc", {"movflags": "+faststart"}),
}


def film(path, ground, codec="h264", options=None, sound_s=0, rotation=0, stamps=range(FRAMES), title="a flight"):
    with av.open(path, "w", container_options=options or {}) as container:
        container.metadata["title"] = title
        video = container.add_stream(codec, 10, {"g": "10"})
        coder = video.codec_context
        coder.width, coder.height, coder.pix_fmt = 160, 96, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            video.set_display_rotation(rotation)
        sound = container.add_stream("aac", 8000, layout="mono") if sound_s else None
        for n, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(ground[9 * n :][:96, :160]), format="bgr24")
            frame.pts, frame.time_base = stamp, Fraction(1, 10)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


def read(path):
    return list(open_source(str(path), 10))


def readable(path):
    """How many frames FFmpeg can get out, if no error stops it."""
    count = 0
    with av.open(path) as container:
        for packet in container.demux(video=0):
            try:
                count += len(packet.decode())
            except av.FFmpegError:
                continue
    return count


@pytest.mark.parametrize("name", KINDS)
def test_a_whole_video_gives_every_frame_in_its_colours_and_no_warning(tmp_path, ground, caplog, name):
    pictures = read(film(tmp_path / name, ground, *KINDS[name]))
    assert [picture.number for picture in pictures] == list(range(FRAMES))
    assert [picture.offset_s for picture in pictures] == pytest.approx(np.arange(FRAMES) / 10)
    np.testing.assert_allclose(pictures[0].pixels.mean((0, 1)), ground[:96, :160].mean((0, 1)), atol=3)
    assert not caplog.text


@pytest.mark.parametrize("share", [0.37, 0.61, 0.9])
@pytest.mark.parametrize("name", KINDS)
def test_a_cut_video_gives_all_that_is_readable_and_says_where_it_broke(tmp_path, ground, caplog, name, share):
    path = film(tmp_path / name, ground, *KINDS[name])
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    pictures = read(path)
    assert 0 < len(pictures) == readable(path) < FRAMES
    assert abs(int(re.findall(r"frame (\d+)", caplog.text)[-1]) - pictures[-1].number) <= 4


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_damage_in_the_middle_is_passed_and_later_frames_keep_their_numbers(tmp_path, ground, caplog, name):
    path = film(tmp_path / name, ground, options={"cluster_time_limit": "500"} if "mkv" in name else {})
    whole, data = read(path), bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    last = read(path)[-1]
    assert (last.number, last.offset_s) == (FRAMES - 1, pytest.approx(3.9))
    np.testing.assert_array_equal(last.pixels, whole[-1].pixels)
    assert "damaged" in caplog.text


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, ground, caplog, name):
    assert len(read(film(tmp_path / name, ground, sound_s=7))) == FRAMES
    assert not caplog.text


def test_a_variable_rate_keeps_each_frames_own_time(tmp_path, ground, caplog):
    pictures = read(film(tmp_path / "clip.mkv", ground, stamps=[0, 1, 2, 9, 10, 30]))
    assert [picture.offset_s for picture in pictures] == pytest.approx([0, 0.1, 0.2, 0.9, 1, 3])
    assert not caplog.text


def test_time_goes_on_across_joined_recordings(tmp_path, ground):
    path = film(tmp_path / "clip.ts", ground)
    path.write_bytes(path.read_bytes() * 2)
    assert [picture.offset_s for picture in read(path)] == pytest.approx(np.arange(2 * FRAMES) / 10)


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="this PyAV cannot write a rotation")
def test_a_video_is_turned_as_players_turn_it(tmp_path, ground):
    plain, turned = (read(film(tmp_path / f"{angle}.mp4", ground, rotation=angle))[0] for angle in (0, 90))
    np.testing.assert_array_equal(turned.pixels, np.rot90(plain.pixels))


def test_odd_names_and_tags_are_only_names_and_tags(tmp_path, ground):
    path = film(tmp_path / "clip.mp4", ground, title="Biokovo")
    odd = tmp_path / "concat:12:30 %03d čž.MP4"
    odd.write_bytes(path.read_bytes().replace(b"Biokovo", b"Bi\xf6kovo"))
    assert len(read(odd)) == FRAMES


def test_sound_alone_is_not_video(tmp_path):
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with pytest.raises(InputError, match="holds no video"):
        read(tmp_path / "sound.wav")


def test_a_playlist_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError, match="not a video"):
            read(tmp_path / "a.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
