"""The built-in model, on a real clip that it has never seen. tools/quality.py measures it at length."""

import json

import numpy as np
import pytest
import skimage.data
from footage import panning, photo
from programs import BUILD, CLIP, ROOT
from quality import HQDN3D, NLMEANS, Footage, Server, filtered, psnr, samples, with_noise
from still_quality import LIGHT_LEVELS, REAL_NOISES, as_jpeg, linear_noise, with_grain

SERVER = Server(BUILD)
DOG = Footage(CLIP, 320, 180, 10)


@pytest.fixture(scope="module")
def clean():
    return DOG.rgb()


def test_it_is_small_and_shallow(release):
    assert (ROOT / "engine/model/builtin.bin").stat().st_size <= 3_000_000
    report = json.loads(release.model("bench", "builtin", "--size", "64x64", "--frames", 1, "--json").stdout)
    assert report["frame_gflop"] * 1e9 / 2 / 64**2 <= 110_000


@pytest.mark.xdist_group("builtin")
def test_it_beats_hqdn3d_and_gains_from_its_history(clean):
    noisy = with_noise(clean)
    restored = psnr(SERVER.render(noisy), clean)
    assert restored >= 1 + max(psnr(filtered(noisy, f"format=yuvj444p,{one}"), clean) for one in HQDN3D[::2])
    assert restored >= 0.5 + psnr(SERVER.without_history(noisy), clean)


def test_it_gains_from_estimated_motion():
    """Every third frame, since the clip's first ten hardly move."""
    clean = Footage(CLIP, 320, 180, 30).rgb()[::3]
    estimated, zero = (
        psnr(SERVER.render(with_noise(clean), "--motion", way), clean) for way in ("auto", "zero")
    )
    assert estimated > zero + 0.2


@pytest.mark.xdist_group("builtin")
def test_it_leaves_clean_footage_alone_and_does_compressed_no_harm(clean):
    assert psnr(SERVER.render(clean), clean) >= 48
    source, damaged = samples(DOG.y4m()), DOG.compressed()
    assert psnr(samples(SERVER.pipe(damaged)), source) >= psnr(samples(damaged), source)


def crop(name):
    """Of one of scikit-image's photographs that training does not use."""
    picture = getattr(skimage.data, name)()
    return (picture[0] if name == "stereo_motorcycle" else picture)[None, 120:376, 130:386]


PHOTOS = ["astronaut", "stereo_motorcycle"]


@pytest.mark.parametrize("name", PHOTOS)
def test_it_leaves_a_clean_photograph_alone_and_a_pan_over_it_too(name):
    assert psnr(SERVER.render(crop(name)), crop(name)) >= 48
    pan = panning(crop(name)[0], (3, 1), 4, (224, 224), (0, 0))
    assert psnr(SERVER.render(pan), pan) >= 48


def test_it_leaves_a_whole_picture_of_soft_texture_alone():
    clean = skimage.data.immunohistochemistry()[None]
    assert psnr(SERVER.render(clean), clean) >= 48


@pytest.mark.parametrize("quality", [10, 30])
def test_it_improves_a_jpeg(quality):
    clean = crop("astronaut")
    damaged = as_jpeg(clean, quality)
    assert psnr(SERVER.render(damaged), clean) >= psnr(damaged, clean) + 0.8


@pytest.mark.parametrize("kind", REAL_NOISES)
def test_it_beats_nlmeans_on_noise_that_is_not_white(kind):
    clean = crop("astronaut")
    damaged = REAL_NOISES[kind](clean)
    best = max(psnr(filtered(damaged, f"format=yuvj444p,{graph}"), clean) for graph in NLMEANS[::2])
    assert psnr(SERVER.render(damaged), clean) >= best + 0.5


@pytest.mark.parametrize("level", LIGHT_LEVELS)
def test_it_removes_noise_from_linear_light_at_any_exposure(level):
    left, shift = linear_noise(SERVER, level)
    assert left <= 0.3 and abs(shift) <= 0.03


def test_a_strength_above_one_removes_more():
    clean = crop("astronaut")
    faint = (clean + (with_grain(clean) - clean.astype(float)) / 5).round().astype(np.uint8)
    usual, more = (psnr(SERVER.render(faint, "--local-structure", strength), faint) for strength in (1, 2))
    assert more < usual - 1


def test_a_still_does_not_drift(clean):
    still = clean[0, 60:124, 130:194]
    assert SERVER.drift(still) <= 1 and SERVER.drift(with_noise(still)) <= 1


PAN = (panning(photo(), (3, -2), 6, (128, 96), (160, 70)) * 255).round().astype(np.uint8)


def test_true_motion_beats_zero_and_the_wrong_sign(tmp_path):
    np.full((*PAN.shape[:3], 2), (3, -2), "<f4").tofile(tmp_path / "motion")
    true, zero, wrong, estimated = (
        psnr(SERVER.render(with_noise(PAN), "--motion", *motion)[1:], PAN[1:])
        for motion in (
            [tmp_path / "motion"],
            ["zero"],
            [tmp_path / "motion", "--motion-scale", "-1,-1"],
            ["auto"],
        )
    )
    assert min(true, estimated) > max(zero, wrong) + 0.5


def test_local_structure_and_the_masks_blue_set_the_strength(tmp_path):
    noisy = with_noise(PAN[:3])
    none, half, full = (SERVER.render(noisy, "--local-structure", strength) for strength in (0, 0.5, 1))
    assert psnr(none, noisy) >= 40
    assert psnr(half, (noisy / 2 + full / 2).round()) > psnr(half, full) + 6
    np.array([1, 1, 0.5], "<f4").tofile(tmp_path / "mask")
    assert (SERVER.render(noisy, "--mask", tmp_path / "mask", "--mask-size", "1x1") == half).all()
