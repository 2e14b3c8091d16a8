"""Frames between the frames, in pipe mode and nr-client stream."""

import pytest
from programs import body, noise, only_line, run, small_video, y4m


def frames_of(stream):
    return [body(stream)[start + 6 : start + 198] for start in range(0, len(body(stream)), 198)]


def rate_of(stream):
    return stream.split()[3].decode()


@pytest.fixture
def between(weights):
    """Weights whose pictures differ with each phase, even between frames of noise."""
    return ["--no-render", "--scene-cut", 0, "--interpolation-model", weights("generation")]


@pytest.mark.quick
def test_a_factor_multiplies_the_rate_and_passes_the_originals(build, between):
    data = small_video(6)
    fast = build.pipe(data, "--interpolate", 4, *between).stdout
    assert rate_of(fast) == "F100:1" and len(set(frames_of(fast))) == 21
    assert frames_of(fast)[::4] == frames_of(data)
    slow = build.pipe(data, "--interpolate", 4, "--slow-motion", *between).stdout
    assert rate_of(slow) == "F25:1" and body(slow) == body(fast)
    assert body(build.pipe(small_video(1), "--interpolate", 16, *between).stdout) == body(small_video(1))


def test_rendered_frames_are_those_of_a_run_that_makes_none(release):
    plain = release.pipe(small_video(3)).stdout
    assert frames_of(release.pipe(small_video(3), "--interpolate", 2).stdout)[::2] == frames_of(plain)


def test_a_rate_takes_the_pictures_at_its_times(release, between):
    def piped(*options):
        return release.pipe(small_video(6), *options, *between).stdout

    tenths = frames_of(piped("--interpolate", 10))
    for options, rate, step in [
        (["--fps", "62.5"], "F125:2", 4),
        (["--fps", 10], "F10:1", 25),
        (["--fps", 50, "--interpolate", 2], "F50:1", 5),
        (["--fps", 10, "--interpolate", 5, "--slow-motion"], "F10:1", 5),
        (["--fps", "59.94", "--input-rate", "23.976"], "F60000:1001", 4),
    ]:
        result = piped(*options)
        assert rate_of(result) == rate and frames_of(result) == tenths[::step], options
    shared = frames_of(piped("--fps", 1000))
    assert len(shared) == 201 and set(shared) == set(frames_of(piped("--interpolate", 16)))


def test_raw_frames_of_an_odd_size(build, between):
    frames = [noise(4 * 17 * 9, seed=i) for i in range(3)]
    options = ["--raw", "rgba", "--size", "17x9", "--input-rate", 20, "--fps", 60]
    result = build.pipe(b"".join(frames), *options, *between).stdout
    made = [result[start : start + len(frames[0])] for start in range(0, len(result), len(frames[0]))]
    assert len(set(made)) == 7 and made[::3] == frames


@pytest.mark.parametrize(
    ("tags", "options", "status", "words"),
    [
        ("F25:1", "--slow-motion --fps 60", 2, "--slow-motion needs"),
        ("F25:1", "--no-render", 2, "nothing to do"),
        ("F25:1", "--no-render --interpolate 2 --intensity 0.5", 2, "--intensity is for rendering"),
        ("F25:1", "--interpolate 17", 2, "1 to 16"),
        ("F25:1", "--fps 0", 2, "frames a second"),
        ("F25:1", "--interpolate 2 --fps 60", 1, "gives 50 frames a second"),
        ("F0:0", "--fps 60", 1, "give --input-rate"),
        ("F2147483647:1", "--interpolate 2", 1, "too large"),
        ("F25:1 It", "--interpolate 2", 1, "bwdif"),
    ],
)
def test_what_cannot_work_says_why(release, tags, options, status, words):
    result = release.pipe(y4m(f"W16 H8 {tags}", [noise(192)]), *options.split(), status=status)
    assert words in only_line(result.log) and not result.stdout


@pytest.mark.parametrize("options", [["--interpolate", 16], ["--fps", 60, "--transport", "zstd"]])
def test_stream_gives_the_bytes_of_pipe_mode(build, between, options):
    client = [build.folder / "nr-client", "stream", "--quiet", *between, *options]
    assert (
        run(*client, data=small_video(7)).stdout == build.pipe(small_video(7), *between, *options[:2]).stdout
    )
