"""The training recipe, for a few steps."""

import lzma
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from nr_train import canvases, files, frame, mosaics, scenes, train, tuning
from nr_train.muon import orthogonalised
from nr_train.topology import Depths
from programs import ROOT

RECIPE = train.Recipe(depths="1,1", steps=12)


@pytest.fixture(scope="module")
def pictures():
    return canvases.Canvases(1, generated=2)


@pytest.fixture
def start_run(pictures, monkeypatch):
    monkeypatch.setattr(train, "Canvases", lambda seed, folder: pictures)
    monkeypatch.setattr(train, "TURNS", 2)
    return lambda recipe=RECIPE: train.Run(recipe, compiled=True)


@pytest.mark.parametrize("shape", [(32, 128), (128, 32), (64, 192)])
def test_an_update_has_singular_values_near_one(shape):
    values = torch.linalg.svdvals(orthogonalised(torch.randn(shape, generator=torch.manual_seed(0)) * 1e-3))
    assert values.min() > 0.6 and values.max() < 1.25


def test_a_scenes_motion_leads_to_its_previous_frame(pictures):
    rng = np.random.default_rng(0)
    clips = [scenes.make_clip(rng, pictures, 6, 48) for _ in range(30)]

    def miss(scale):
        warped = [frame.reproject(clip[:-1], motion[1:] * scale) - clip[1:] for clip, motion in clips]
        return float(torch.stack(warped).abs().median())

    assert 2 * miss(1) < miss(0) < miss(-1)


@pytest.mark.parametrize("batch", [1, 2])
def test_an_interrupted_run_ends_with_the_same_weights(start_run, tmp_path, batch):
    whole, interrupted, resumed = (start_run(replace(RECIPE, batch=batch)) for _ in range(3))
    for _ in range(9):
        interrupted.learn()
    interrupted.save(tmp_path / "resumed")
    train.train(whole, tmp_path / "whole", print)
    train.train(resumed, tmp_path / "resumed", print)
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
    with pytest.raises(files.ModelError, match="other settings"):
        start_run(train.Recipe(depths="1,1", steps=13)).restore(tmp_path / "resumed")


def test_a_checkpoint_of_the_first_release_opens_whole_and_goes_on(start_run, tmp_path):
    path, again = tmp_path / "released", tmp_path / "again"
    path.write_bytes(lzma.decompress((ROOT / "tests/data/release-0.1.0/training.checkpoint.xz").read_bytes()))
    run = start_run(train.Recipe(depths="1,1", steps=4))
    run.restore(path)
    run.save(again)
    stored, saved = torch.load(path), torch.load(again)
    assert saved["step"] == stored["step"] == 1

    def without_controls(state):
        """The adapter's rows past the seventh were for the controls, and are now for the conditions."""
        owners = [state["network"], *(one for each in state["optimisers"] for one in each["state"].values())]
        return [{k: v[:7] if v.shape in [(9, 32), (16, 32)] else v for k, v in one.items()} for one in owners]

    torch.testing.assert_close(without_controls(saved), without_controls(stored), rtol=0, atol=0)
    train.train(run, path, print)
    assert run.step == 4


def test_a_deepened_and_conditioned_model_begins_with_the_same_picture():
    network = files.load(ROOT / "tests/data/release-0.1.0/builtin.bin")
    colour = 0.5 + 0.05 * torch.randn(1, 64, 64, 3, generator=torch.manual_seed(0))
    deeper = tuning.deepened(network, Depths.parse("2,1,3"))
    tuning.make_conditioned(deeper)
    assert deeper.is_conditioned and not network.is_conditioned
    with torch.no_grad():
        before, after = (frame.render(one, colour)[0] for one in (network, deeper))
    assert (after - before).std() < 0.15 * (before - colour).std()
    with pytest.raises(ValueError, match="only add blocks"):
        tuning.deepened(network, Depths.parse("1,1,1"))


def test_it_learns_to_remove_noise(start_run):
    run = start_run(train.Recipe(depths="1,1", steps=1000, rate=0.02))
    gains = torch.stack([run.learn() for _ in range(96)])
    gaussian_clips = [name.startswith("Gaussian") for name, *_ in mosaics.TILES]
    assert gains[-8:, gaussian_clips].mean() > gains[:8, gaussian_clips].mean() + 1


def test_the_command_fine_tunes_a_model_and_never_overwrites(synthetic, tmp_path):
    start, output = synthetic("1,1", "--tame"), tmp_path / "tuned"
    command = [sys.executable, "-m", "nr_train.train", output, "--start", start, "--steps", "2", "--eager"]
    subprocess.run(command, check=True)
    assert output.stat().st_size == start.stat().st_size and output.read_bytes() != start.read_bytes()
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode == 1 and "exists" in again.stderr
