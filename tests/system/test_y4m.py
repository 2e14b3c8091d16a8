"""The Y4M that users really bring."""

import fcntl
import os
import struct
import subprocess
import termios
import time

import numpy as np
import pytest
from programs import CLIP, TIMEOUT, body, ffmpeg, noise, only_line, run, small_video, y4m

pytestmark = pytest.mark.quick

FRAME = noise(192)


@pytest.mark.parametrize(
    "tags",
    [
        "A1:1 C420jpeg Ip H8 F25:1 W16",
        "W16 H8",
        "W16 H8 F0:0 A0:0",
        "W16  H8 XUNKNOWN=1 X Zfuture I? \r",
        "W16 H8 XLENGTH=soon XCOLORRANGE=odd",
    ],
)
def test_headers_that_are_accepted(build, tags):
    assert body(build.pipe(y4m(tags, [FRAME]), "--intensity", 0).stdout) == b"FRAME\n" + FRAME


def test_parameters_after_frame_are_accepted_and_mixed_interlacing_kept(build):
    for interlacing, reply in [("p", b"FRAME\n"), ("m", b"FRAME Itii\n")]:
        data = f"YUV4MPEG2 W16 H8 I{interlacing}\nFRAME Xa=b Itii Xc\n".encode() + FRAME
        assert body(build.pipe(data, "--intensity", 0).stdout) == reply + FRAME


def test_a_long_header_may_arrive_a_byte_at_a_time(build):
    header = ("YUV4MPEG2 W16 XLONG=" + "x" * 276 + " H8\n").encode()
    assert len(header) == 300
    with subprocess.Popen(
        build.pipe_command("--intensity", 0), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        for byte in header + b"FRAME\n":
            os.write(server.stdin.fileno(), bytes([byte]))
            while (
                server.poll() is None
                and struct.unpack("i", fcntl.ioctl(server.stdin, termios.FIONREAD, bytes(4)))[0]
            ):
                time.sleep(0.0005)
        output, _ = server.communicate(FRAME, timeout=TIMEOUT)
    assert server.returncode == 0 and body(output) == b"FRAME\n" + FRAME


# The name, its bits, and the samples in a 19x19 frame.
COLOURSPACES = [
    *((name, 8, 561) for name in ["420jpeg", "420mpeg2", "420paldv", "420"]),
    *[("411", 8, 551), ("422", 8, 741), ("444", 8, 1083), ("444alpha", 8, 1444), ("mono", 8, 361)],
    *[
        ("420p9", 9, 561),
        ("420p10", 10, 561),
        ("422p12", 12, 741),
        ("444p14", 14, 1083),
        ("444p16", 16, 1083),
    ],
    *[("mono10", 10, 361), ("mono16", 16, 361)],
]


@pytest.mark.parametrize(("name", "bits", "samples"), COLOURSPACES)
def test_every_colourspace_returns_in_its_own_format(build, release, name, bits, samples):
    data = y4m(f"W19 H19 F30:1 Ip A1:1 C{name}", [noise(samples, bits)])
    assert build.pipe(data, "--intensity", 0).stdout == data

    output = release.pipe(data).stdout
    assert len(output) == len(data) and output != data and output.split(b"\n")[0] == data.split(b"\n")[0]
    assert np.frombuffer(body(output)[6:], "<u2" if bits > 8 else "u1").max() < 1 << bits
    if name == "444alpha":
        assert output[-361:] == data[-361:]


@pytest.mark.parametrize(("width", "height", "samples"), [(1, 1, 3), (19, 19, 561), (160, 90, 21600)])
def test_small_and_odd_sizes(build, width, height, samples):
    data = y4m(f"W{width} H{height} F25:1 A1:1", [noise(samples, seed=1), noise(samples, seed=2)])
    output = build.pipe(data).stdout
    assert output != data and len(ffmpeg("-i", "-", "-f", "rawvideo", "-", data=output)) == 2 * samples


def test_the_header_keeps_its_facts_within_95_bytes(build):
    facts = ["W16", "H8", "F24000:1001", "It", "A64:45", "C420mpeg2", "XCOLORRANGE=FULL"]
    padding = " ".join(f"XTAG{i}=something" for i in range(12))
    output = build.pipe(y4m(f"{padding} {' '.join(facts)}", [FRAME])).stdout
    header = output.split(b"\n")[0].decode()
    assert len(header) <= 95 and set(facts) <= set(header.split())
    assert len(ffmpeg("-i", "-", "-f", "rawvideo", "-", data=output)) == len(FRAME)


def test_huge_ratios_still_fit_the_header(build):
    tags = "W1920 H1080 F2000000000:1999999999 Ip A2000000000:1000000000 C420mpeg2 XCOLORRANGE=LIMITED"
    header = build.pipe(y4m(tags, [])).stdout.decode().rstrip("\n")
    across, down = header.split()[5][1:].split(":")
    assert len(header) <= 95 and "F2000000000:1999999999" in header and int(across) == 2 * int(down) > 0


@pytest.mark.parametrize("height", [1, 4, 19])
@pytest.mark.parametrize("frames", [1, 3])
def test_short_chroma_rows_are_named_and_never_shifted(build, height, frames):
    frame = noise(19 * height, 10) + bytes([0, 2] * 9 + [0]) * (2 * ((height + 1) // 2))
    result = build.pipe(y4m(f"W19 H{height} C420p10", [frame] * frames), status=1)
    assert (
        "byte short" in only_line(result.log) and "FFmpeg 5.1" in result.log and b"FRAME" not in result.stdout
    )


def test_odd_width_ten_bit_video_from_the_installed_ffmpeg(release):
    data = ffmpeg(
        "-i",
        CLIP,
        *[
            "-frames:v",
            "2",
            "-s",
            "19x19",
            "-pix_fmt",
            "yuv420p10le",
            "-strict",
            "-1",
            "-f",
            "yuv4mpegpipe",
            "-",
        ],
    )
    if len(body(data)) == 2 * (6 + 2 * 561):
        assert body(release.pipe(data, "--intensity", 0).stdout) == body(data)
    else:
        assert "byte short" in release.pipe(data, status=1).log


@pytest.mark.parametrize(("height", "guess", "other"), [(576, "601", "709"), (577, "709", "601")])
def test_the_matrix_is_guessed_from_the_height_and_said_once(release, height, guess, other):
    data = y4m(f"W2 H{height} C444", [noise(6 * height)] * 2)
    command = [word for word in release.pipe_command() if word != "--quiet"]
    guessed, named = run(*command, data=data), run(*command, "--matrix", f"bt{guess}", data=data)
    assert guessed.log.count(f"BT.{guess}") == 1 and "BT." not in named.log
    assert guessed.stdout == named.stdout != release.pipe(data, "--matrix", other).stdout


def test_black_is_0_16_or_16(release):
    def lift(tags, black, *arguments):
        output = release.pipe(
            y4m(f"W16 H8 Cmono {tags}", [bytes([black]) * 128]), "--black-bars", "render", *arguments
        ).stdout
        return np.frombuffer(output[-128:], "u1").astype(int) - black

    limited, full = lift("XCOLORRANGE=LIMITED", 16), lift("XCOLORRANGE=FULL", 0)
    assert (lift("", 16) == limited).all() and (lift("", 0, "--range", "full") == full).all()
    assert limited.any() and np.abs(full / 255 - limited / 219).max() <= 0.5 / 255 + 0.5 / 219


def test_ten_bit_sdr_is_the_same_picture_with_finer_steps(release):
    luma = np.random.default_rng(0).integers(16, 236, 1024)
    narrow = release.pipe(y4m("W32 H32 Cmono", [luma.astype("u1").tobytes()])).stdout[-1024:]
    wide = release.pipe(y4m("W32 H32 Cmono10", [(4 * luma).astype("<u2").tobytes()])).stdout[-2048:]
    narrow, wide = np.frombuffer(narrow, "u1").astype(int), np.frombuffer(wide, "<u2").astype(int)
    assert np.abs(wide - 4 * narrow).max() <= 2 and set(wide % 4) == {0, 1, 2, 3}


def test_xlength_is_only_a_hint(build):
    result = build.pipe(y4m("W16 H8 XLENGTH=10", [FRAME] * 9), "--intensity", 0)
    assert body(result.stdout) == (b"FRAME\n" + FRAME) * 9 and not result.log


@pytest.mark.parametrize("kept", [3, 6, 102])
def test_nine_and_a_half_frames_give_nine(build, release, kept):
    result = build.pipe(small_video(10)[: kept - 198], status=1)
    assert result.stdout == release.pipe(small_video(9)).stdout
    assert "middle of a frame" in only_line(result.log) and "after 9" in result.log


def test_a_raw_stream_that_ends_mid_frame(build):
    result = build.pipe(FRAME + FRAME[:50], "--raw", "rgb24", "--size", "8x8", "--intensity", 0, status=1)
    assert result.stdout == FRAME and "50 of 192 bytes" in only_line(result.log)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"YUV4MPEG2 W8193 H8\n", "8192x8192"),
        (b"YUV4MPEG2 W2000000000 H2000000000 C444p16\nFRAME\n", "8192x8192"),
        (b"YUV4MPEG2 W99999999999999999999 H8\n", "malformed"),
        (b"YUV4MPEG2 W-16 H8\n", "malformed"),
        (b"YUV4MPEG2 W16\n", "no height"),
        (b"YUV4MPEG2 W16 H8 F25\n", "'F25' is malformed"),
        (b"YUV4MPEG2 W16 H8 C410\x1b[2J\n", "colourspace '410?[2J' is unknown"),
        (b"YUV4MPEG2 W16 H8", "ends inside its Y4M header"),
        (b"YUV4MPEG2 " + b"X" * 5000, "does not end"),
        (b"YUV4MPEG2 W16 H8\nYUV4MPEG2 W32 H8\n", "no FRAME marker"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_stream_gets_one_sentence(build, data, words):
    assert words in only_line(build.pipe(data, status=1).log)
