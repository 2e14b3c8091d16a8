"""Trains a restoration model. Run it again with the same arguments, and it resumes."""

import argparse
import ctypes
import functools
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import files
from .canvases import Canvases
from .mosaics import FRAMES, TILES, ClipMosaic, make_mosaic
from .network import Network
from .recipe import (
    CHECKPOINT_SECONDS,
    MATRICES_END,
    USUAL_DEPTHS,
    Recipe,
    check_settings,
    first_network,
    loss_of,
    play_frame,
    store,
)
from .tuning import CONDITIONS, FILTER_INPUTS, PICTURE_INPUTS, make_conditioned, make_optimisers

TURNS = 8  # batches that take turns, since a clip's frames are too alike to follow each other
CHECKPOINT_VERSION = 3

MEANINGS = {
    "depths": f"the blocks in each stage; default {USUAL_DEPTHS}, or those of --start",
    "start": "go on from this model, rather than from a new one",
    "pictures": "a folder of clean photographs to learn from; without it, most pictures are generated",
    "batch": f"the mosaics in a step, each with threads of its own on a CPU; default {Recipe.batch}",
    "seconds": "train for this long, whatever --steps says",
}


@dataclass
class Playhead:
    mosaic: int
    frame: int = 0
    history: Tensor | None = None


def rates_at(rate: float, step: int, progress: float) -> list[float]:
    """Muon's and Adam's. They warm up, hold, and fall to nothing."""
    return [rate * max(0, min((step + 1) / 100, 1, (end - progress) / 0.8)) for end in (MATRICES_END, 1)]


def trunk_penalty(outputs: list[Tensor]) -> Tensor:
    """Gradients pass through E4M3's rounding and its limit as if they were not there, so nothing else keeps
    the blocks' outputs from growing until they saturate. Small ones go free, or deep blocks fall silent."""
    return 0.08 * torch.stack([(1 + (one.square().mean() / 50) ** 2).log() for one in outputs]).mean()


def upgrade(state: dict[str, Any]) -> None:
    """From version 1. Its adapter's last two inputs were zero under the default controls, and its mosaics
    had another shape, so their histories begin again."""
    weights, adam = state["network"], state["optimisers"][1]["state"].values()
    for owner in [weights, *adam]:
        for name, values in owner.items():
            if values.shape == (9, 32):
                owner[name] = torch.cat(
                    [values[:PICTURE_INPUTS], torch.zeros(CONDITIONS + FILTER_INPUTS, 32)]
                )
    state["playheads"] = [{"mosaic": one["reel"]} for one in state["playheads"]]
    state["version"], state["seconds"] = CHECKPOINT_VERSION, 0.0
    if state["recipe"]["start"]:
        state["recipe"]["depths"] = ""


class Run:
    """Several mosaics take turns, each keeping its history, so that no frame is rendered only for that."""

    def __init__(self, recipe: Recipe, compiled: bool) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.step, self.seconds = recipe, 0, 0.0
        self.network = first_network(recipe)
        make_conditioned(self.network)
        self.optimisers = make_optimisers(self.network, recipe.rate)
        if compiled:
            self.network.fuse()
        self.pool, self.local = ThreadPoolExecutor(recipe.batch), threading.local()
        for block in self.network.blocks:
            block.register_forward_hook(lambda _block, _inputs, raw: self.local.outputs.append(raw))
        self.canvases = Canvases(recipe.seed, recipe.pictures)
        self.playheads = [Playhead(number) for number in range(TURNS * recipe.batch)]
        self.mosaics: dict[int, ClipMosaic] = {}

    def save(self, path: Path) -> None:
        state = {
            "version": CHECKPOINT_VERSION,
            "recipe": asdict(self.recipe),
            "step": self.step,
            "seconds": self.seconds,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "playheads": [vars(one) for one in self.playheads],
        }
        store(state, path)

    def restore(self, path: Path) -> None:
        state = torch.load(path)
        if state["version"] == 1:
            upgrade(state)
        check_settings(state, CHECKPOINT_VERSION, self.recipe, path)
        self.step, self.seconds = state["step"], state["seconds"]
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.playheads = [Playhead(**one) for one in state["playheads"]]

    @property
    def progress(self) -> float:
        return self.recipe.progress(self.step, self.seconds)

    def _play(self, place: int) -> tuple[tuple[Tensor | None, ...], Tensor]:
        """Returns the gradients of a playhead's next frame, and each tile's gain."""
        playhead = self.playheads[place]
        if playhead.mosaic not in self.mosaics:
            self.mosaics[playhead.mosaic] = make_mosaic(self.canvases, self.recipe.seed, playhead.mosaic)
        mosaic, self.local.outputs = self.mosaics[playhead.mosaic], []
        planes, facts = mosaic.planes[playhead.frame], mosaic.facts[playhead.frame]
        history = planes[..., :3] if playhead.history is None else playhead.history
        (damage, before, after), playhead.history = play_frame(self.network, planes, facts, history)
        playhead.frame += 1
        if playhead.frame == FRAMES:
            del self.mosaics[playhead.mosaic]
            self.playheads[place] = Playhead(playhead.mosaic + len(self.playheads))
        loss = (loss_of(after, damage) + trunk_penalty(self.local.outputs)) / self.recipe.batch
        gains = 10 * ((before + 1) / (after.detach() + 1)).log10()
        return torch.autograd.grad(loss, list(self.network.parameters())), gains.flatten()[mosaic.places]

    def learn(self) -> Tensor:
        """Returns the gain of each of TILES in decibels, above a floor of one 8-bit code."""
        first = self.step % TURNS * self.recipe.batch
        gradients, gains = zip(
            *self.pool.map(self._play, range(first, first + self.recipe.batch)), strict=True
        )
        for values, *shares in zip(self.network.parameters(), *gradients, strict=True):
            values.grad = functools.reduce(torch.add, shares)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5)
        rates = rates_at(self.recipe.rate, self.step, self.progress)
        for optimiser, rate in zip(self.optimisers, rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        self.step += 1
        return torch.stack(gains).mean(0)


def train(run: Run, checkpoint: Path, report: Callable[[str], None]) -> None:
    if checkpoint.exists():
        run.restore(checkpoint)
    began = time.monotonic() - run.seconds
    while run.progress < 1:
        gains, deadline = [], run.seconds + CHECKPOINT_SECONDS
        while run.progress < 1 and run.seconds < deadline:
            gains.append(run.learn())
            run.seconds = time.monotonic() - began
        run.save(checkpoint)
        means, names = torch.stack(gains).mean(0), np.array([name for name, *_ in TILES])
        listed = ", ".join(f"{name} {means[names == name].mean():.2f}" for name in dict.fromkeys(names))
        report(f"step {run.step}, {min(run.progress, 1):.0%} done, dB gained: {listed}")


def show(line: str) -> None:
    print(line, flush=True)


def train_on_cpu(recipe: Recipe, checkpoint: Path, compiled: bool) -> Network:
    run = Run(recipe, compiled)
    train(run, checkpoint, show)
    return run.network


def train_on_gpu(recipe: Recipe, checkpoint: Path) -> Network:
    if not torch.cuda.device_count():
        raise ValueError("--device cuda needs an NVIDIA GPU, and PyTorch finds none")
    # Only this needs Triton.
    from .gpu import pool, run

    # A run that resumes gets other tiles than it began with.
    seed = [recipe.seed, torch.load(checkpoint)["step"] if checkpoint.exists() else 0]
    gpu_run = run.GpuRun(recipe, pool.start_workers(seed, recipe.pictures))
    run.train(gpu_run, checkpoint, show)
    return gpu_run.result()


def keep_freed_memory() -> None:
    """Otherwise glibc gives every large tensor fresh pages, and faulting them in outlasts the arithmetic."""
    trim_threshold, most_mappings = -1, -4
    ctypes.CDLL(None).mallopt(trim_threshold, -1)
    ctypes.CDLL(None).mallopt(most_mappings, 0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="nr_train.train", description=__doc__)
    parser.add_argument(
        "output", type=Path, help="the container or .dlssmodel; its checkpoint lies beside it"
    )
    for name, default in asdict(Recipe()).items():
        meaning = MEANINGS.get(name, f"default {default}")
        parser.add_argument(f"--{name}", type=type(default), default=default, help=meaning)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="default cpu")
    parser.add_argument(
        "--eager", action="store_true", help="do not compile: slower, but needs no C compiler"
    )
    parser.add_argument("--threads", type=int, default=1, help="default 1; more give other roundings")
    given = parser.parse_args()
    if given.output.exists():
        sys.exit(f"{given.output} exists; remove it, or choose another name")
    keep_freed_memory()
    torch.set_num_threads(max(1, given.threads))
    try:
        files.nr_model("--version")
        recipe = Recipe(**{name: getattr(given, name) for name in asdict(Recipe())})
        if recipe.batch < 1 or recipe.seconds < 0 or recipe.steps < 1:
            raise ValueError("--batch, --seconds and --steps must be positive")
        checkpoint = given.output.with_name(given.output.name + ".checkpoint")
        if given.device == "cuda":
            network = train_on_gpu(recipe, checkpoint)
        else:
            network = train_on_cpu(recipe, checkpoint, not given.eager)
        files.save(network, given.output)
    except (files.ModelError, ValueError, OSError, CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
