"""Whole frames through pipe mode: the frame vectors, and the options that steer them."""

import numpy as np
import pytest
from programs import ROOT, VECTORS, noise, only_line, run

FRAMES = VECTORS / "frames"
AS_THE_VENDOR = ["--motion", "zero", "--scene-cut", 0, "--warmup", 0]
RAW = ["--raw", "rgbf32le", "--size", "56x40", *AS_THE_VENDOR]
MOTION = ["--motion", FRAMES / "motion.f32"]
CASES = {
    "plain": [],
    "masked": ["--mask", FRAMES / "mask.f32", "--intensity", 0.8],
    "controls": [
        "--style-index",
        "64",
        "--local-tone",
        "0.75",
        "--local-structure",
        "0.25",
        "--auto-mask",
        "--skin-structure",
        "0.5",
    ],
}


def load(name):
    return np.fromfile(FRAMES / f"{name}.f32", "<f4").reshape(4, 40, 56, -1)


COLOUR = load("colour")


def render(build, *arguments, colour=COLOUR, model=None, **options):
    output = build.pipe(
        colour.tobytes(), *RAW, "--model", model or build.shallow, *arguments, **options
    ).stdout
    return np.frombuffer(output, "<f4").reshape(colour.shape)


def score(output, case):
    expected = load(f"expected-{case}")
    return np.linalg.norm(output - expected) / np.linalg.norm(expected - COLOUR)


@pytest.fixture
def saved(tmp_path):
    def save(array):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.f32"
        np.asarray(array, "<f4").tofile(path)
        return path

    return save


@pytest.fixture(scope="module")
def plain(release):
    return render(release, *MOTION)


@pytest.mark.parametrize("case", CASES)
def test_fast_meets_the_frame_vectors(build, case):
    assert score(render(build, *MOTION, *CASES[case], model=build.tame), case) <= 0.10


@pytest.mark.parametrize("case", CASES)
def test_exact_meets_the_frame_vectors(release, case):
    assert (
        score(render(release, *MOTION, *CASES[case], "--precision", "exact", model=release.tame), case)
        <= 0.10
    )


def test_the_frame_vectors_notice_wrong_motion(release):
    assert score(render(release, *MOTION, "--motion-scale", "-1,-1", model=release.tame), "plain") > 1
    assert score(render(release, "--motion", "zero", model=release.tame), "plain") > 1


def test_the_default_model_is_the_one_in_the_source(release):
    default = run(release.folder / "nr-server", "--stdio", *RAW, data=COLOUR.tobytes())
    assert default.stdout == render(release, model=ROOT / "engine/model/builtin.bin").tobytes()


def test_frames_are_the_same_on_any_threads(release, plain):
    assert (render(release, *MOTION, "--threads", 1) == plain).all()
    assert (render(release, *MOTION, "--threads", 5) == plain).all()


def test_the_portable_path_gives_the_same_frames(release, plain):
    assert (render(release, *MOTION, "--device", "portable", colour=COLOUR[:2]) == plain[:2]).all()


def test_motion_may_be_scaled_resized_cropped_or_in_uv(release, plain, saved):
    motion = load("motion")
    assert (
        render(release, "--motion", saved(motion * [-0.5, 4]), "--motion-scale", "-2,0.25") == plain
    ).all()
    doubled = saved(2 * motion.repeat(2, 1).repeat(2, 2))
    assert (render(release, "--motion", doubled, "--motion-size", "112x80") == plain).all()
    padded = saved(np.pad(motion, [(0, 0), (2, 1), (3, 5), (0, 0)], constant_values=99))
    assert (
        render(release, "--motion", padded, "--motion-size", "64x43", "--motion-rect", "3,2,56x40") == plain
    ).all()
    assert (
        score(
            render(
                release, "--motion", saved(motion / [56, 40]), "--motion-format", "uv", model=release.tame
            ),
            "plain",
        )
        <= 0.10
    )


def test_jitter_is_added_to_the_motion_unscaled(release, saved):
    jitter = np.array([[0, 0], [0.25, -0.5], [-0.75, 0.125], [0.5, 0.5]])
    moved = render(release, "--motion", saved(np.broadcast_to(jitter[:, None, None], (4, 40, 56, 2))))
    assert (render(release, "--jitter", saved(jitter), "--motion-scale", "3,3") == moved).all()


def test_no_confidence_is_the_same_as_no_history(release, plain, saved):
    distrusted = render(release, *MOTION, "--confidence", saved([0]), "--confidence-size", "1x1")
    assert (distrusted[3] == render(release, "--first-index", 3, colour=COLOUR[3:])[0]).all()
    assert (distrusted[3] != plain[3]).any()


def test_depth_is_used_only_in_closest_depth_mode(release, saved):
    generator = np.random.default_rng(1)
    depth, motion = generator.random((4, 40, 56)), ["--motion", saved(generator.random((4, 40, 56, 2)))]
    without = render(release, *motion)
    unused = release.pipe(COLOUR.tobytes(), *RAW, *motion, "--depth", saved(depth))
    assert unused.stdout == without.tobytes() and "--depth has no effect" in only_line(unused.log)

    closest = [*motion, "--depth-mode", "closest-depth", "--depth"]
    output = render(release, *closest, saved(depth))
    assert (output != without).any()
    assert (render(release, *closest, saved(-depth), "--depth-inverted") == output).all()


def test_one_mask_serves_for_all_frames(build, saved):
    mask = load("mask")[0]
    assert (render(build, "--mask", saved(mask)) == render(build, "--mask", saved([mask] * 4))).all()


def test_a_control_overrides_the_profile_in_either_order(release):
    def first(*arguments):
        return render(release, *arguments, colour=COLOUR[:1]).tobytes()

    assert first("--profile", "natural") == first("--style-index", 1) != first()
    assert first("--profile", "cinematic") == first("--style-index", 2) != first()
    assert first("--local-tone", 1, "--profile", "neutral") == first("--local-structure", 0)
    assert first("--profile", "neutral", "--local-tone", 1) == first("--local-structure", 0) != first()


def test_a_guide_that_ends_early_fails_after_the_frames_it_covers(build, plain, saved):
    result = build.pipe(COLOUR.tobytes(), *RAW, "--motion", saved(load("motion")[:2]), status=1)
    assert result.stdout == plain[:2].tobytes() and "ends after 2 frames" in only_line(result.log)


def test_a_guide_of_the_wrong_size_is_refused_at_once(build, saved, tmp_path):
    result = build.pipe(COLOUR.tobytes(), *RAW, "--mask", saved(np.ones(7)), status=1)
    assert not result.stdout and "whole number of 56x40 planes" in only_line(result.log)
    assert "No such file" in only_line(build.pipe(b"", *RAW, "--motion", tmp_path / "absent", status=1).log)


@pytest.mark.parametrize(
    ("name", "channels", "dtype"), [("rgb24", 3, "u1"), ("rgba", 4, "u1"), ("rgb48le", 3, "<u2")]
)
def test_raw_integers_render_as_their_floats_do(build, name, channels, dtype):
    largest = np.iinfo(dtype).max
    data = noise(56 * 40 * channels, bits=largest.bit_length())
    pixels = np.frombuffer(data, dtype).reshape(1, 40, 56, channels)
    arguments = ["--raw", name, "--size", "56x40", *AS_THE_VENDOR]
    assert build.pipe(data, *arguments, "--intensity", 0).stdout == data

    output = np.frombuffer(build.pipe(data, *arguments).stdout, dtype).reshape(pixels.shape)
    floats = render(build, colour=pixels[..., :3].astype("<f4") * (np.float32(1) / np.float32(largest)))
    assert np.abs(output[..., :3] - floats.astype(float) * largest).max() <= 0.51
    assert (output[..., 3:] == pixels[..., 3:]).all()
