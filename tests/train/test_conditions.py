"""What a conditioned model is told: the noise levels, and the Wiener filter's change."""

import pytest
import torch
from footage import photo
from nr_train import levels, wiener
from torch.nn.functional import interpolate

CLEAN = torch.tensor(photo()[None, 40:232, 120:376])


def normal(*shape):
    return torch.randn(shape, generator=torch.manual_seed(0))


def filtered(colour, past=None):
    spectrum = levels.measure(colour)[:, levels.LEVELS :].reshape(1, 3, -1)
    trust = torch.full_like(colour[..., :1], float(past is not None))
    change = wiener.change(colour, colour if past is None else past, trust, spectrum)
    return colour + change @ wiener.tables(colour.device).axes


def test_the_levels_follow_the_noise_and_not_a_texture_or_bars():
    noise = normal(1, 256, 256, 1).expand(-1, -1, -1, 3)
    picture = 0.5 + 0.02 * noise
    plain = (levels.measure(picture)[0] / 3).sqrt()
    # The flattest squares have less than their share of the noise.
    assert plain[:2].tolist() == pytest.approx([0.017, 0.017], rel=0.1) and plain[2] < 1e-6
    picture[:, :, 128:] += 0.1 * noise[:, :, :128]
    picture[:, :48] = 0
    assert (levels.measure(picture)[0, :2] / 3).sqrt().tolist() == pytest.approx(plain[:2].tolist(), rel=0.12)


def test_wide_grain_has_a_higher_coarse_level_than_a_fine_one():
    grain = interpolate(normal(1, 1, 128, 128), scale_factor=2, mode="bicubic").permute(0, 2, 3, 1)
    fine, coarse = levels.measure(0.5 + 0.04 * grain.expand(-1, -1, -1, 3))[0, :2]
    assert coarse > 10 * fine


def test_the_filter_removes_noise_and_more_of_it_with_a_history():
    noisy = CLEAN + 0.06 * normal(*CLEAN.shape)
    before, alone, guided = (
        (one - CLEAN).square().mean() for one in (noisy, filtered(noisy), filtered(noisy, CLEAN))
    )
    assert guided < 0.7 * alone and alone < 0.25 * before


@pytest.mark.parametrize("size", [(1, 1), (3, 11), (17, 8), (40, 45)])
def test_the_filter_changes_nothing_where_there_is_no_noise(size):
    colour = CLEAN[:, : size[0], : size[1]]
    change = wiener.change(colour, colour, torch.zeros(1, *size, 1), torch.zeros(1, 3, 8))
    assert change.shape == colour.shape and change.abs().max() < 0.01 / 255
