"""The training of the network that refines the built-in interpolation, against the engine."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch
from nr_train.interpolation import clips, examples
from nr_train.interpolation.__main__ import loss_of
from nr_train.interpolation.engine import Engine
from nr_train.interpolation.network import Network, corrected

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "engine/families/flow/refinement.bin"
CAMERA = torch.from_numpy(skimage.data.camera())
FRAMES = torch.stack([CAMERA[100 + 3 * i :, 200 + 2 * i * i :][:96, :96] for i in range(3)])


def as_example(frames, phase=0.5):
    places, overlapped, made = Engine(96, 96).run(frames, phase)
    return places.permute(2, 0, 1)[None], torch.cat([overlapped[None], frames[1:]])[None], made


@pytest.mark.parametrize("phase", [0.5, 0.25])
def test_the_reference_corrects_a_picture_as_the_engine_does(phase):
    network = Network()
    network.load(SHIPPED)
    places, pictures, made = as_example(FRAMES, phase)
    assert (pictures[0, 0] - made).abs().max() > 10
    assert (corrected(network, places, pictures)[0, 0].clamp(0, 255) - made).abs().max() < 0.75


def test_weights_are_saved_as_they_were_loaded(tmp_path):
    network = Network()
    network.load(SHIPPED)
    network.save(tmp_path / "again.bin")
    assert (tmp_path / "again.bin").read_bytes() == SHIPPED.read_bytes()


@pytest.mark.parametrize("axis", range(3))
def test_a_mirrored_example_is_like_that_of_the_mirrored_frames(axis):
    wanted = as_example(FRAMES.mT if axis == 2 else FRAMES.flip(2 - axis))[0]
    found = examples.mirrored(*as_example(FRAMES)[:2], axis)[0]
    errors, sizes = ((each.square().mean((0, 2, 3))) for each in (found - wanted, wanted))
    assert (errors <= 0.5 * sizes + 1e-3).all()


def test_a_compressed_clip_keeps_its_frames_in_order():
    clip = torch.stack([CAMERA[100:, 200 + 5 * i :][:96, :96] for i in range(clips.FRAMES)])
    for seed in range(6):
        assert (clips.compressed(np.random.default_rng(seed), clip).float() - clip).abs().mean() < 6


def test_a_short_run_lowers_the_loss(tmp_path):
    def command(*words):
        subprocess.run(
            [sys.executable, "-m", "nr_train.interpolation", *map(str, words), "--threads", "2"], check=True
        )

    command("examples", tmp_path, "--count", 24, "--videos", ROOT / "samples/dog.mp4")
    command("train", tmp_path, tmp_path / "trained.bin", "--steps", 40)
    network = Network()
    network.load(tmp_path / "trained.bin")
    assert loss_of(network, *examples.Examples(tmp_path).batch(np.random.default_rng(0), 48)) < -0.005
