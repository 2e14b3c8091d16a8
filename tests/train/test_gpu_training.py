"""Training for a GPU, on the CPU: the kernels in Triton's interpreter, and the steps with no CUDA graph."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from nr_train import canvases, files, frame, mosaics, tuning
from nr_train.gpu import blocks, optimiser, pool, run
from nr_train.muon import orthogonalised
from nr_train.network import Block
from nr_train.recipe import Recipe
from nr_train.topology import Depths


def networks(depths):
    torch.manual_seed(0)
    reference = tuning.fresh_network(Depths.parse(depths))
    for block in reference.blocks:
        for name in ("ffn_skip", "attn_skip", "bias", "temperature"):
            block.get_parameter(name).data *= 1 + 0.5 * torch.randn_like(block.get_parameter(name))
    copy = blocks.in_triton(reference, "cpu")
    return reference, copy, optimiser.FlatOptimiser(copy)


@pytest.mark.parametrize("index", [2, 4, 6], ids=["32 channels", "64", "128"])
def test_the_kernels_give_the_references_result_and_gradients(index, monkeypatch):
    monkeypatch.setattr(blocks, "TRUNK_PENALTY", 0.0)
    *both, _ = networks("2,2,2")
    r, d_raw = torch.randn(2, 2, 4, 12, both[0].blocks[index].shape.channels)
    results = []
    for block in (network.blocks[index] for network in both):
        given = r.clone().requires_grad_()
        raw = block(given)
        raw.backward(d_raw)
        weights = [one for name, one in block.named_parameters() if name != "wdown"]
        results.append([raw.detach(), given.grad, *(one.grad for one in weights)])
    for wanted, found in zip(*results, strict=True):
        assert (found - wanted).norm() < 0.01 * wanted.norm()


def test_the_penalty_pulls_hardest_on_what_is_too_large():
    _, network, _ = networks("1,1")
    r = torch.full((1, 8, 8, 32), 8.0)
    r[:, 4:] = -80
    network.blocks[1](r.requires_grad_()).backward(torch.zeros_like(r))
    assert r.grad[:, :4].min() > 0 and r.grad[:, 4:].max() < -100 * r.grad.max()


def test_each_matrix_moves_as_muon_alone_would_move_it_and_the_model_stays_conditioned(monkeypatch):
    monkeypatch.setattr(optimiser, "WEIGHT_DECAY", 0)
    before, after, flat = networks("1,1")
    flat.gradients[:-1].normal_()
    wanted = {
        name: orthogonalised(one.grad.flatten(0, -2)).view_as(one)
        for name, one in after.named_parameters()
        if name.endswith(("w1", "w2", "wqkv", "wup"))
    }
    flat.step(torch.tensor([0.1, 0.1]))
    for name, direction in wanted.items():
        change = (before.get_parameter(name) - after.get_parameter(name)).detach()
        torch.testing.assert_close(change / change.norm(), direction / direction.norm(), rtol=0, atol=1e-3)
    assert after.is_conditioned and not flat.gradients.any()


def test_a_gradient_that_is_not_finite_does_no_harm():
    *_, flat = networks("1,1")
    flat.gradients[:100], flat.gradients[100:200] = torch.nan, torch.inf
    flat.step(torch.tensor([0.1, 0.1]))
    assert all(one.isfinite().all() for one in flat.state)


def test_motion_leads_to_the_previous_frame_however_a_mosaic_is_mirrored_or_turned():
    picture = torch.rand(20, 40, 3, generator=torch.manual_seed(0))
    planes = torch.zeros(len(pool.TILES), mosaics.FRAMES, 16, 32, sum(mosaics.PLANES))
    planes[:, 0, ..., :3], planes[:, 1, ..., :3] = picture[:16, :32], picture[1:17, 2:34]
    planes[..., mosaics.MOTION] = torch.tensor([2.0, 1])
    tiles = planes, torch.zeros(len(pool.TILES), mosaics.FRAMES, sum(mosaics.FACTS))
    source = pool.Pool(itertools.repeat(tiles, 1), "cpu", np.random.default_rng(0))
    for number in range(12):
        mosaic, rest = source.mosaic(is_turned=number % 2 == 1)
        past = frame.reproject(mosaic[:1, ..., :3], mosaic[1:2, ..., mosaics.MOTION])
        assert (past - mosaic[1, ..., :3]).abs().median() < 1e-4
        assert sorted(rest[0, ..., -1].flatten().tolist()) == list(range(len(pool.TILES)))


@pytest.fixture(scope="module")
def tiles():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "TILE_ROWS", 8)
        return pool.make_tiles(canvases.Canvases(1, generated=2), np.random.default_rng(0))


@pytest.fixture
def start_run(tiles, monkeypatch):
    """With the blocks in C, since the interpreter would take minutes."""
    monkeypatch.setattr(blocks, "TritonBlock", Block)
    monkeypatch.setattr(run, "WARMUP_STEPS", 4)

    def start(**settings):
        started = run.GpuRun(Recipe("1,1", batch=1, rate=0.02, **settings), iter([tiles]), "cpu")
        started.network.fuse()
        return started

    return start


def test_it_learns_to_remove_noise_and_its_checkpoint_holds_the_result(start_run, tmp_path):
    first = start_run(steps=48)
    run.train(first, tmp_path / "checkpoint", print)
    noise = 0.1 * torch.randn(1, 64, 64, 3)
    assert (frame.render(first.result(), 0.5 + noise)[0] - 0.5).square().mean() < 0.8 * noise.square().mean()
    resumed = start_run(steps=48)
    run.train(resumed, tmp_path / "checkpoint", print)
    torch.testing.assert_close(resumed.result().state_dict(), first.result().state_dict(), rtol=0, atol=0)
    with pytest.raises(files.ModelError, match="other settings"):
        start_run(steps=49).restore(tmp_path / "checkpoint")


def test_a_run_by_the_clock_anneals_and_ends_on_time(start_run, tmp_path, monkeypatch):
    timed = start_run(seconds=5.0)
    monkeypatch.setattr(run.time, "monotonic", lambda: timed.step)
    run.train(timed, tmp_path / "checkpoint", print)
    assert timed.step == 5 and run.rates_at(1, 1000, timed.progress) == [0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--device", "cuda"], "needs an NVIDIA GPU"), (["--batch", "0"], "must be positive")],
)
def test_the_command_says_what_is_wrong(options, message, tmp_path):
    command = [sys.executable, "-m", "nr_train.train", tmp_path / "model", *options]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    )
    assert result.returncode == 1 and message in result.stderr
