"""Video with no motion vectors: the flow, the confidence in it, cuts, the warm-up and black bars."""

import flow as yardstick
import numpy as np
import pytest
from cuts import edits
from daemons import taking
from footage import confidence, flow, noisy, panning, photo, rendered, with_cuts
from programs import BUILD, body, noise, y4m
from quality import CLIPS, Footage
from wire import Client

ASTRONAUT = photo()
FLOATS = {"colour": {"layout": "rgb", "sample": "f32"}}


def resets(build, frames, **settings):
    with Client.stdio([build.folder / "nr-server", "--stdio"]) as client:
        client.open(0, frames.shape[2], frames.shape[1], warmup=0, **settings)
        replies = [client.frame(0, i, one.astype("<f4").tobytes(), **FLOATS) for i, one in enumerate(frames)]
    return [index for index, reply in enumerate(replies) if reply["reset"] == "scene-cut"]


def test_the_flow_is_within_a_quarter_of_opencvs_error():
    for kind, (ours, theirs, *_) in yardstick.compare(BUILD, list(yardstick.pairs()), runs=1).items():
        assert ours <= 1.25 * theirs, kind


def test_a_still_clip_has_no_motion_and_full_confidence(build):
    still = panning(ASTRONAUT, (0, 0), 2)
    assert not flow(build, still).any() and (confidence(build, still)[1] == 1).all()


@pytest.mark.parametrize("period", [8, 16, 24, 32])
def test_a_panning_grid_is_followed_within_a_quarter_pixel(release, period):
    y, x = np.indices((400, 500))
    grid = np.where((x % period == 0) | (y % period == 0), 0.9, 0.15)[..., None].repeat(3, 2)
    frames = panning(grid, (2, 0), 2, (256, 144))
    on_lines = frames[1, ..., 0] > 0.5
    assert np.linalg.norm(flow(release, frames)[1] - (2, 0), axis=-1)[on_lines].mean() <= 0.25


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (7, 9), (8, 8), (17, 130), (131, 129), (300, 5)])
def test_any_size_has_a_finite_flow(build, size):
    frames = np.random.default_rng(1).random((2, size[1], size[0], 3))
    assert np.isfinite(flow(build, frames, "--scene-cut", 0)).all()


def test_the_history_follows_a_patch_and_uncovered_pixels_get_none(release):
    frames = panning(photo("chelsea"), (0, 0), 2, (192, 128)) * 0.6
    for index, frame in enumerate(frames):
        frame[40:96, 50 + 8 * index : 106 + 8 * index] = ASTRONAUT[80:136, 190:246] * 0.5 + 0.5
    motion, trust = flow(release, frames)[1], confidence(release, frames)[1]
    inside, uncovered, ground = np.s_[52:84, 70:102], np.s_[44:92, 50:58], np.s_[:, 140:]
    assert np.abs(motion[inside] - (-8, 0)).mean() < 0.1 and trust[inside].mean() > 0.95
    assert not trust[uncovered].any()
    assert not motion[ground].any() and (trust[ground] == 1).all()


def test_noise_does_not_cost_the_confidence(release):
    frames = panning(ASTRONAUT, (3, -1), 2)
    assert confidence(release, noisy(frames))[1].mean() > 0.95 * confidence(release, frames)[1].mean() > 0.8


def test_a_clients_confidence_multiplies_the_estimate(release, tmp_path):
    frames = panning(ASTRONAUT, (3, -1), 2)
    np.float32(0.5).tofile(tmp_path / "half")
    halved = confidence(release, frames, "--confidence", tmp_path / "half", "--confidence-size", "1x1")
    assert (halved == confidence(release, frames) / 2).all() and halved.any()


def test_both_of_two_close_cuts_reset(build):
    assert resets(build, with_cuts()) == [2, 7]


def test_cuts_are_found_in_noise_too_and_can_be_turned_off(release):
    assert resets(release, noisy(with_cuts(), 8 / 255)) == [2, 7]
    assert resets(release, with_cuts(), scene_cut=0) == []


@pytest.mark.parametrize("motion", ["auto", "zero"])
def test_cuts_are_found_whatever_the_light_and_none_in_pans_zooms_or_fades(release, motion):
    photos = [(photo(name) * 255).astype("u1") for name in ("astronaut", "rocket", "coffee", "chelsea")]
    for edit in edits(photos):
        assert set(resets(release, edit.frames / 255, motion=motion)) == edit.cuts, edit.name


def test_a_bird_that_lunges_at_the_camera_is_no_cut(release):
    assert resets(release, Footage(CLIPS[1], 320, 180, 162).rgb()[152:159:2] / 255) == []


def test_a_larger_threshold_finds_no_more_cuts(release):
    dim = noisy(with_cuts((160, 128)) * 0.2, 5 / 255)
    assert [resets(release, dim, scene_cut=value) for value in (0, 0.3, 1)] == [[], [2, 7], []]


def test_a_fade_and_a_fast_pan_do_not_reset_and_a_flash_is_not_carried_on(release):
    fade = panning(ASTRONAUT, (1, 0), 11) * np.linspace(1, 0, 11)[:, None, None, None]
    assert resets(release, fade) == []
    assert resets(release, panning(ASTRONAUT, (40, 6), 4, (320, 180), (20, 60))) == []
    flash = panning(photo("rocket"), (1, 0), 5)
    flash[2] = flash[2] * 0.3 + 0.7
    assert resets(release, flash) == resets(release, flash, motion="zero") == [2, 3]


@pytest.mark.parametrize("arguments", [[], ["--warmup", 0], ["--passes", 2, "--warmup", 1]], ids=str)
def test_what_follows_a_cut_depends_on_nothing_before_it(build, arguments):
    frames = with_cuts((48, 32))[:4]
    alone = rendered(build, frames[2:], "--first-index", 2, *arguments)
    assert (rendered(build, frames, "--scene-cut", 0.1, *arguments)[2:] == alone).all()


def test_a_cut_in_a_picture_rendered_in_place_keeps_its_source(release):
    frames = (with_cuts()[1:3] * 255).astype("u1")
    with Client.stdio([BUILD / "nr-server", "--stdio", "--model", release.shallow]) as client:
        client.open(0, 96, 64)
        *_, cut = (
            client.frame(0, i, one.tobytes(), colour={"layout": "rgb"}) for i, one in enumerate(frames)
        )
        fresh = client.frame(0, 1, frames[1].tobytes(), colour={"layout": "rgb"})
    assert (cut["reset"], fresh["reset"]) == ("scene-cut", "index") and cut.payload == fresh.payload


def test_motion_at_half_size_is_the_same_as_at_full_size(release, tmp_path):
    frames = panning(ASTRONAUT, (4, 2), 2, (64, 48))
    np.full((2, 48, 64, 2), (4, 2), "<f4").tofile(tmp_path / "full")
    np.full((2, 24, 32, 2), (2, 1), "<f4").tofile(tmp_path / "half")
    halved = rendered(release, frames, "--motion", tmp_path / "half", "--motion-size", "32x24")
    assert (halved == rendered(release, frames, "--motion", tmp_path / "full")).all()


def test_the_default_warmup_hides_the_settling(release):
    """A tame network draws new noise for each frame, and its history takes some frames to average that."""
    still = panning(ASTRONAUT, (0, 0), 16, (48, 32))

    def first_step(*arguments):
        steps = np.diff(rendered(release, still, *arguments), axis=0).std((1, 2, 3))
        return steps[0] / steps[8:].mean()

    assert first_step() < 1.05 < first_step("--warmup", 0)


@pytest.mark.parametrize("arguments", [[], ["--processing-scale", 0.5], ["--transfer", "pq"]], ids=str)
def test_black_bars_come_back_untouched(build, arguments):
    luma, chroma = np.full((40, 64), 16, "u1"), np.full((2, 20, 32), 128, "u1")
    luma[6:32, 8:60] = np.frombuffer(noise(26 * 52), "u1").reshape(26, 52) // 2 + 60
    luma[2, 5] = 18
    chroma[:, 3:16, 4:30] = 90
    video = y4m("W64 H40 C420mpeg2", [luma.tobytes() + chroma.tobytes()] * 2)

    def changed(*more):
        last = np.frombuffer(body(build.pipe(video, *arguments, *more).stdout)[-3840:], "u1")
        return last[:2560].reshape(luma.shape) != luma, last[2560:].reshape(chroma.shape) != chroma

    in_luma, in_chroma = changed()
    assert in_luma.sum() == in_luma[6:32, 8:60].sum() > 500
    assert in_chroma.sum() == in_chroma[:, 3:16, 4:30].sum() > 0
    assert "pq" in arguments or changed("--black-bars", "render")[0][:6].any()


@pytest.mark.parametrize(
    ("motion", "dropped", "reset"),
    [("auto", {}, "none"), ("zero", {}, "index"), ("auto", {"reset": True}, "requested")],
)
def test_estimated_motion_keeps_the_history_across_late_frames(start_daemon, motion, dropped, reset):
    pixels = noise(8 * 8 * 4)
    with Client.unix(start_daemon(mock=True).socket) as client:
        client.open(0, 8, 8, late_ms=50, credits=4, motion=motion, **{"class": "live"})
        client.frame(0, 0, pixels)
        client.open(1, 8, 8, **{"class": "live"})
        client.send_frame(1, 0, pixels, controls=taking(0.5))
        for index in (1, 2, 3):
            client.send_frame(0, index, pixels, **dropped if index == 1 else {})
        replies = [reply for reply in (client.receive() for _ in range(4)) if reply["session"] == 0]
    assert [reply["type"] for reply in replies] == ["dropped", "dropped", "picture"]
    assert replies[2]["reset"] == reset


def test_a_saved_state_covers_every_stream_setting(build):
    frames = with_cuts()[:4]
    settings = {"passes": 2, "processing_scale": 0.5, "warmup": 1, "detail_strength": 0.5}
    with Client.stdio([build.folder / "nr-server", "--stdio", "--model", build.shallow]) as client:
        client.open(1, 96, 64, **settings)
        size = client.open(2, 96, 64, **settings)["state_bytes"]
        for index, frame in enumerate(frames):
            state = client.request("save", session=1).payload
            client.frame(2, 99, noise(frame.nbytes), **FLOATS)
            assert client.request("restore", state, session=2)["type"] == "restored" and len(state) == size
            whole, resumed = (client.frame(session, index, frame.tobytes(), **FLOATS) for session in (1, 2))
            assert (resumed.payload, resumed["reset"]) == (whole.payload, whole["reset"])
        client.open(4, 96, 64)
        assert (
            "2 passes at a processing scale of 0.5" in client.request("restore", state, session=4)["message"]
        )
