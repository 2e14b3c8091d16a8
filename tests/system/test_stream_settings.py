"""Passes, scale, detail, HDR and the views, against docs/frame.md written out in double precision."""

import numpy as np
import pytest
from footage import panning, photo, rendered
from programs import noise, only_line, y4m
from wire import Client

FRAMES = panning(photo(), (2, 1), 2, (48, 36), (200, 90))
PLAIN = ["--warmup", 0, "--motion", "zero", "--scene-cut", 0]
LUMA = np.array([0.2126, 0.7152, 0.0722])


@pytest.fixture(scope="module")
def blank(release, tmp_path_factory):
    """A model of zeros, which changes nothing."""
    package = tmp_path_factory.mktemp("blank") / "blank.dlssmodel"
    release.model("export", release.shallow, package)
    data = (package / "weights.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    (package.parent / "blank.safetensors").write_bytes(data[:start].ljust(len(data), b"\0"))
    return package.parent / "blank.safetensors"


def test_each_pass_feeds_the_next_and_intensity_applies_once(build):
    twice = rendered(build, rendered(build, FRAMES, *PLAIN), *PLAIN)
    found = rendered(build, FRAMES, *PLAIN, "--passes", 2, "--intensity", 0.5)
    # A bit's difference in what is fed is a visible one in what comes out.
    assert np.linalg.norm(found - (FRAMES + twice) / 2) < 0.1 * np.linalg.norm(twice - FRAMES) / 2


def weights(source, target, kernel=None):
    """[target, source], with the edges repeated."""
    if not kernel and source % target == 0:
        return np.kron(np.eye(target), np.full(source // target, target / source))
    texels = np.arange(-40, source + 40)
    offsets = (texels + 0.5 - (np.arange(target)[:, None] + 0.5) * source / target) / max(source / target, 1)
    taps = kernel(offsets) if kernel else np.sinc(offsets) * np.sinc(offsets / 3) * (np.abs(offsets) < 3)
    return taps / taps.sum(1, keepdims=True) @ np.eye(source)[texels.clip(0, source - 1)]


def resized(frames, width, height, kernel=None):
    down, across = weights(frames.shape[1], height, kernel), weights(frames.shape[2], width, kernel)
    return np.einsum("yr,frck,xc->fyxk", down, frames, across, optimize=True)


def blurred(frames):
    return resized(
        frames, frames.shape[2], frames.shape[1], lambda x: np.exp(-(x**2) / 32) * (np.abs(x) <= 12)
    )


@pytest.mark.parametrize(
    ("scale", "detail", "colour"),
    [(0.25, 1, 1), (0.5, 1, 1), (0.7, 2, 0.5), (1, 0, 1), (1, 1.5, 1.5), (2, 1, 0), (1.3, 1, 1)],
)
def test_scale_detail_and_colour(build, scale, detail, colour):
    small = resized(FRAMES, round(48 * scale), round(36 * scale)).clip(0, 1)
    change = resized(rendered(build, small, *PLAIN) - small, 48, 36)
    wanted = (FRAMES + colour * blurred(change) + detail * (change - blurred(change))).clip(0, 1)
    arguments = ["--processing-scale", scale, "--detail-strength", detail, "--color-strength", colour]
    found = rendered(build, FRAMES, *PLAIN, *arguments)
    assert np.linalg.norm(found - wanted) <= (1e-4 if scale == 1 else 0.1) * np.linalg.norm(wanted - FRAMES)


def test_motion_keeps_its_uv_at_another_scale(release, tmp_path):
    np.full((2, 36, 48, 2), (4, -2), "<f4").tofile(tmp_path / "motion")
    view = rendered(
        release, FRAMES, "--motion", tmp_path / "motion", "--processing-scale", 0.5, "--view", "flow"
    )
    assert ((view[1, ..., :2] - 0.5) * 32 == (2, -1)).all()


def to_xyz(red, green, blue, white):
    def xyz(x, y):
        return np.array([x / y, 1, (1 - x - y) / y])

    primaries = np.stack([xyz(*red), xyz(*green), xyz(*blue)], 1)
    bradford = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
    adapt = np.linalg.inv(bradford) @ np.diag(bradford @ xyz(*D65) / (bradford @ xyz(*white))) @ bradford
    return adapt @ (primaries * np.linalg.solve(primaries, xyz(*white)))


D65 = (0.3127, 0.3290)
PRIMARIES = {
    "bt709": to_xyz((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), D65),
    "bt2020": to_xyz((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), D65),
    "p3": to_xyz((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), D65),
    "acescg": to_xyz((0.713, 0.293), (0.165, 0.83), (0.128, 0.044), (0.32168, 0.33767)),
}


def pq(light):
    root = (light.clip(0) * 203 / 10000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * root) / (1 + 2392 / 128 * root)) ** (2523 / 32)


def hlg(light):
    shown = light.clip(0) * 203 / 1000
    scene = shown * (shown @ PRIMARIES["bt2020"][1])[..., None].clip(1e-20) ** (-1 / 6)
    return np.where(
        scene <= 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(np.abs(12 * scene - 0.28466892)) + 0.55991073
    )


def srgb_decoded(x):
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def proxy_of(light, to_709):
    d = (light @ to_709.T).clip(0)
    y = (d @ LUMA)[..., None].clip(1e-20)
    d = np.where(y > 0.75, d * (1 - 0.25 * np.exp(-4 * (y - 0.75))) / y, d).clip(0, 1)
    return np.where(d <= 0.0031308, 12.92 * d, 1.055 * d ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize(
    ("transfer", "primaries", "strength"),
    [
        ("linear", "bt709", 1),
        ("linear", "acescg", 0.5),
        ("pq", "bt2020", 1),
        ("pq", "p3", 1),
        ("hlg", "bt2020", 1),
    ],
)
def test_the_change_is_carried_back_to_linear_and_hdr_pictures(build, blank, transfer, primaries, strength):
    """The grade alone makes the change, since the network would magnify the proxy's rounding."""
    encode = {"linear": lambda light: light, "pq": pq, "hlg": hlg}[transfer]
    to_709 = np.linalg.solve(PRIMARIES["bt709"], PRIMARIES[primaries])
    light = srgb_decoded(FRAMES[:1].astype(float)) * np.geomspace(0.02, 4, 48)[:, None] + 0.001
    graded = [*PLAIN, "--profile", "natural", "--model", blank, "--black-bars", "render"]
    proxy = proxy_of(light, to_709)
    before, after = srgb_decoded(proxy), srgb_decoded(rendered(build, proxy, *graded).astype(float))
    gain = ((after @ LUMA) / (before @ LUMA)).clip(0, 2)[..., None]
    wanted = encode(
        light + strength * ((gain - 1) * light + (after - gain * before) @ np.linalg.inv(to_709).T)
    )
    arguments = ["--transfer", transfer, "--primaries", primaries, "--transfer-strength", strength]
    assert np.abs(rendered(build, encode(light), *graded, *arguments) - wanted).max() < 1e-4
    assert np.abs(wanted - encode(light)).max() > 0.01


@pytest.mark.parametrize("nothing", ["--transfer-strength", "--intensity"])
@pytest.mark.parametrize("transfer", ["linear", "pq", "hlg"])
def test_no_strength_returns_an_hdr_pictures_bytes(build, transfer, nothing):
    arguments = ["--transfer", transfer, nothing, 0, "--warmup", 0, "--processing-scale", 0.5]
    video = y4m("W16 H8 C420p16", [noise(192, 16)])
    assert build.pipe(video, *arguments).stdout.endswith(noise(192, 16))
    wild = np.array([0, -0.0, 1e-42, -3, 0.5, 7e4, 3e38, np.inf, np.nan] * 16, "<f4").reshape(1, 6, 8, 3)
    assert rendered(build, wild, *arguments).tobytes() == wild.tobytes()
    assert np.isfinite(rendered(build, np.nan_to_num(wild, posinf=1), "--transfer", transfer)).all()


def test_paper_white_sets_what_the_network_takes_for_white(release):
    light = srgb_decoded(FRAMES).astype("<f4")
    brighter = rendered(release, light * 4, "--transfer", "linear", "--paper-white", 4 * 203)
    assert (brighter == 4 * rendered(release, light, "--transfer", "linear")).all()


def test_the_views(build):
    def view(name):
        return rendered(build, FRAMES, *PLAIN, "--view", name)

    result = view("result")
    np.testing.assert_allclose(view("split"), np.dstack([FRAMES[:, :, :24], result[:, :, 24:]]), atol=1e-6)
    np.testing.assert_allclose(
        view("side-by-side"), np.dstack([FRAMES[:, :, 12:36], result[:, :, 12:36]]), atol=1e-6
    )
    np.testing.assert_allclose(view("difference"), 0.5 + 4 * (result - FRAMES), atol=1e-6)


def test_a_mask_is_shown_whole_and_a_strict_one_keeps_the_change_inside(build, tmp_path):
    mask = np.zeros(FRAMES.shape[1:], "<f4")
    mask[5:20, 11:30] = (1, 0.5, 0.75)
    mask.tofile(tmp_path / "mask")
    masked = [*PLAIN, "--mask", tmp_path / "mask", "--processing-scale", 0.5]
    assert (rendered(build, FRAMES, *masked, "--view", "mask") == mask).all()
    spread = rendered(build, FRAMES, *masked)
    wanted = np.where(mask > 0, spread, FRAMES)
    assert (spread != wanted).any()
    assert (rendered(build, FRAMES, *masked, "--strict-mask") == wanted).all()


def test_a_view_replaces_the_samples_of_yuv(build):
    shown = build.pipe(y4m("W16 H8", [noise(192)]), "--view", "confidence").stdout
    assert shown.endswith(b"FRAME\n" + bytes([16] * 128 + [128] * 64))


def test_a_scale_cannot_pass_a_limit(build, start_daemon):
    refusal = build.pipe(b"", "--raw", "rgba", "--size", "4000x8", "--processing-scale", 4, status=1)
    assert "16000x32 frame, after the processing scale" in only_line(refusal.log)
    with Client.unix(start_daemon(mock=True, limits={"max_pixels": 1000}).socket) as client:
        assert client.open(0, 20, 20, processing_scale=2)["limit"] == "max_pixels"
        for wrong in (
            {"passes": 9},
            {"warmup": 17},
            {"view": "x-ray"},
            {"processing_scale": 0},
            {"motion": 1},
        ):
            assert client.open(0, 20, 20, **wrong)["code"] == "bad-request"
