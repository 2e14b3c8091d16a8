"""The built-in interpolation, against frames that it was not given. tools/interpolation_quality.py measures
it at length."""

import numpy as np
import pytest
import skimage.data
from interpolation_quality import BLEND, SEARCHES, Excerpt
from PIL import Image
from programs import BUILD, CLIP
from quality import Server, psnr

SERVER = Server(BUILD)
WIDTH, HEIGHT = 224, 144
GROUND, FIGURE = skimage.data.coffee(), skimage.data.astronaut()


def ground(x=0, y=0):
    return GROUND[120 + y :, 180 + x :][:HEIGHT, :WIDTH].copy()


def made_between(frames, layout="rgb24"):
    """The frames between the first and the last, from those two alone."""
    options = ["--raw", layout, "--size", f"{WIDTH}x{HEIGHT}", "--no-render", "--scene-cut", 0]
    data = SERVER.pipe(frames[0].tobytes() + frames[-1].tobytes(), *options, "--interpolate", len(frames) - 1)
    return np.frombuffer(data, np.uint8).reshape(-1, *frames[0].shape)[1 : len(frames) - 1]


def worst_psnr(frames, region=np.s_[:]):
    pairs = zip(made_between(frames), frames[1:-1], strict=True)
    return min(psnr(made[region], wanted[region]) for made, wanted in pairs)


def test_a_pan_is_right_at_every_phase_and_up_to_the_edges():
    assert worst_psnr([ground(2 * i) for i in range(17)]) > 52
    assert worst_psnr([ground(-3 * i, 2 * i) for i in range(5)]) > 41


@pytest.mark.parametrize("pan", [0, 2])
def test_a_small_figure_that_outruns_its_own_size_is_drawn_on_its_way(pan):
    frames = [ground(pan * i) for i in range(5)]
    for i, frame in enumerate(frames):
        frame[60 + i :, 80 + 7 * i :][:16, :16] = FIGURE[92:108, 196:212]
    for i, made in enumerate(made_between(frames), 1):
        place = np.s_[60 + i : 76 + i, 80 + 7 * i : 96 + 7 * i]
        assert psnr(made[place], frames[i][place]) > 21
    assert worst_psnr(frames) > 37


def test_an_overlay_stays_where_it_is_over_a_pan():
    frames = [ground(3 * i) for i in range(5)]
    strokes = np.zeros((HEIGHT, WIDTH), bool)
    strokes[100:124, 40:180] = skimage.data.text()[20:44, 100:240] < 90
    for frame in frames:
        frame[strokes] = 255
    assert worst_psnr(frames, strokes) > 23


def quickening(layout, pictures):
    """The last made frame, from every second of five pictures, and the same from the last pair alone."""
    size = "{1}x{0}".format(*pictures[0].shape)
    options = ["--raw", layout, "--size", size, "--no-render", "--scene-cut", 0, "--interpolate", 2]
    made = [SERVER.pipe(np.stack(pictures[first::2]).tobytes(), *options) for first in (0, 2)]
    shape = (-1, *pictures[0].shape)
    return [
        np.frombuffer(data, np.uint8).reshape(shape)[last] for data, last in zip(made, (3, 1), strict=True)
    ]


@pytest.mark.parametrize("zoom", [1, 5])
def test_a_pan_that_gathers_speed_is_drawn_nearer_its_place(zoom):
    """At five times the size, the motion is sought at half of that."""
    large = np.asarray(Image.fromarray(GROUND).resize((600 * zoom, 400 * zoom), Image.Resampling.LANCZOS))
    step = (zoom + 3) // 4
    places = [(120 * zoom + step * i * i, 180 * zoom + 3 * step * i) for i in range(5)]
    frames = [large[top:, left:][: HEIGHT * zoom, : WIDTH * zoom] for top, left in places]
    from_three, from_two = quickening("rgb24", frames)
    assert psnr(from_three, frames[3]) > psnr(from_two, frames[3]) + 2


def test_a_steady_pan_loses_nothing_by_the_frame_before():
    frames = [ground(6 * i, 2 * i) for i in range(5)]
    from_three, from_two = quickening("rgb24", frames)
    assert psnr(from_three, frames[3]) > psnr(from_two, frames[3]) - 1


def test_a_frame_that_is_repeated_with_fresh_noise_stands_still():
    clean = [ground(min(5 * i, 10)) for i in range(5)]
    noise = np.random.default_rng(1).normal(0, 2, (5, HEIGHT, WIDTH, 3))
    from_three, from_two = quickening("rgb24", (clean + noise).round().clip(0, 255).astype(np.uint8))
    assert psnr(from_three, clean[3]) > psnr(from_two, clean[3]) - 1


def test_a_cut_out_that_gathers_speed_takes_no_hidden_colour():
    frames = [np.full((HEIGHT, WIDTH, 4), [0, 255, 0, 0], np.uint8) for _ in range(5)]
    for i, frame in enumerate(frames):
        frame[30:, 40 + i * i :][:80, :80] = np.dstack([FIGURE[60:140, 180:260], np.full((80, 80), 255)]) * [
            1,
            0,
            1,
            1,
        ]
    made = quickening("rgba", frames)[0]
    assert (made[..., 1] * (made[..., 3] / 255)).max() < 8


def test_a_fade_is_even():
    assert worst_psnr([(ground() * (1 - 0.08 * i)).round().astype(np.uint8) for i in range(5)]) > 50


def test_noise_on_a_pan_is_not_taken_for_motion():
    clean = [ground(3 * i) for i in range(3)]
    noise = np.random.default_rng(1).normal(0, 10, (3, HEIGHT, WIDTH, 3))
    noisy = (clean + noise).round().clip(0, 255).astype(np.uint8)
    assert psnr(made_between(noisy)[0], clean[1]) > psnr(noisy[1], clean[1]) + 3.5


def test_what_is_transparent_lends_no_colour():
    hidden = np.full((HEIGHT, WIDTH, 4), [0, 255, 0, 0], np.uint8)
    flat = np.full((HEIGHT, WIDTH, 4), [200, 40, 90, 255], np.uint8)
    made = made_between([flat, flat, hidden], "rgba")[0]
    assert np.abs(made.astype(int) - [200, 40, 90, 128]).max() <= 1


def test_it_beats_minterpolate_on_the_sample_clip():
    excerpt = Excerpt.read(CLIP, start=24, withheld=4, widest=320)
    assert excerpt.by_server(SERVER) > max(map(excerpt.by_minterpolate, [BLEND, *SEARCHES])) + 0.5
