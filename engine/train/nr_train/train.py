"""Trains a restoration model. Run it again with the same arguments, and it resumes."""

import argparse
import ctypes
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import torch
from torch import Tensor

from . import files, frame
from .canvases import Canvases
from .mosaics import FRAMES, TILES, ClipMosaic, make_mosaic
from .network import Network
from .topology import Depths
from .tuning import CONDITIONS, PICTURE_INPUTS, deepened, fresh_network, make_conditioned, make_optimisers

MOSAICS = 8
CHECKPOINT_SECONDS = 60
CHECKPOINT_VERSION = 2
USUAL_DEPTHS = "2,2,2"
LOG_CODE = 2.5  # the displayed codes that one of the curve for linear light spans, at middle grey


@dataclass(frozen=True)
class Recipe:
    depths: str = ""
    steps: int = 9000
    rate: float = 0.004
    seed: int = 1
    start: str = ""
    pictures: str = ""


MEANINGS = {
    "depths": f"the blocks in each stage; default {USUAL_DEPTHS}, or those of --start",
    "start": "go on from this model, rather than from a new one",
    "pictures": "a folder of clean photographs to learn from; without it, most pictures are generated",
}


@dataclass
class Playhead:
    mosaic: int
    frame: int = 0
    history: Tensor | None = None


def rate_at(recipe: Recipe, step: int) -> float:
    """It warms up, holds, and falls to nothing."""
    return recipe.rate * min((step + 1) / 100, 1, (1 - step / recipe.steps) / 0.7)


def loss_of(errors: Tensor, damage: Tensor) -> Tensor:
    """Both are each tile's mean square, in 8-bit codes. An error counts against what such damage usually
    leaves, so that heavy noise does not rule. Decibels would do that too, but forgive a smeared texture."""
    usual = 1 + torch.minimum(damage, 1.2 * damage**0.55)
    return (8 * (1 + errors / usual).sqrt()).mean()


def trunk_penalty(outputs: list[Tensor]) -> Tensor:
    """Gradients pass through E4M3's rounding and its limit as if they were not there, so nothing else keeps
    the blocks' outputs from growing until they saturate, which takes some 15,000 steps."""
    return 0.15 * torch.stack([(1 + one.square().mean() / 9).log() for one in outputs]).mean()


def upgrade(state: dict[str, Any]) -> None:
    """From version 1. Its adapter's last two inputs were zero under the default controls, and its mosaics
    had another shape, so their histories begin again."""
    weights, adam = state["network"], state["optimisers"][1]["state"].values()
    for owner in [weights, *adam]:
        for name, values in owner.items():
            if values.shape == (9, 32):
                owner[name] = torch.cat([values[:PICTURE_INPUTS], torch.zeros(CONDITIONS, 32)])
    state["playheads"] = [{"mosaic": one["reel"]} for one in state["playheads"]]
    state["version"], state["recipe"] = 2, state["recipe"] | {"pictures": ""}
    if state["recipe"]["start"]:
        state["recipe"]["depths"] = ""


def first_network(recipe: Recipe) -> Network:
    if not recipe.start:
        return fresh_network(Depths.parse(recipe.depths or USUAL_DEPTHS))
    network = files.load(recipe.start)
    return deepened(network, Depths.parse(recipe.depths)) if recipe.depths else network


class Run:
    """Several mosaics take turns, each keeping its history, so that no frame is rendered only for that."""

    def __init__(self, recipe: Recipe, compiled: bool) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.step = recipe, 0
        self.network = first_network(recipe)
        make_conditioned(self.network)
        self.optimisers = make_optimisers(self.network, recipe.rate)
        if compiled:
            self.network.fuse()
        self.outputs: list[Tensor] = []
        for block in self.network.blocks:
            block.register_forward_hook(lambda _block, _inputs, raw: self.outputs.append(raw))
        self.canvases = Canvases(recipe.seed, recipe.pictures)
        self.playheads = [Playhead(number) for number in range(MOSAICS)]
        self.mosaics: dict[int, ClipMosaic] = {}

    def save(self, path: Path) -> None:
        state = {
            "version": CHECKPOINT_VERSION,
            "recipe": asdict(self.recipe),
            "step": self.step,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "playheads": [vars(one) for one in self.playheads],
        }
        torch.save(state, path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)

    def restore(self, path: Path) -> None:
        state = torch.load(path)
        if state["version"] == 1:
            upgrade(state)
        if state["version"] != CHECKPOINT_VERSION or state["recipe"] != asdict(self.recipe):
            raise files.ModelError(
                f"{path} is from a run with other settings, {state['recipe']}; remove it to start again"
            )
        self.step = state["step"]
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.playheads = [Playhead(**one) for one in state["playheads"]]

    def play_frame(self) -> list[Tensor]:
        """Returns mean squared errors in 8-bit codes: of each tile's source, and of it before and after."""
        playhead = self.playheads[self.step % MOSAICS]
        if playhead.mosaic not in self.mosaics:
            self.mosaics[playhead.mosaic] = make_mosaic(self.canvases, self.recipe.seed, playhead.mosaic)
        mosaic, at = self.mosaics[playhead.mosaic], playhead.frame
        colour = mosaic.colour[at]
        picture, history = frame.render(
            self.network,
            colour,
            colour if playhead.history is None else playhead.history,
            mosaic.motion[at],
            confidence=mosaic.confidence[at],
            controls=frame.Controls(conditions=mosaic.conditions[at]),
        )
        playhead.frame, playhead.history = at + 1, history.detach()
        if playhead.frame == FRAMES:
            del self.mosaics[playhead.mosaic]
            self.playheads[self.step % MOSAICS] = Playhead(playhead.mosaic + MOSAICS)
        squares = [mosaic.damage[at], *((one - mosaic.target[at]).square() for one in (colour, picture))]
        codes = 255 * torch.where(mosaic.conditions[at, ..., -1:] > 0, LOG_CODE, 1)
        return [mosaic.tile_means(square * codes**2) for square in squares]

    def learn(self) -> Tensor:
        """Returns each tile's gain in decibels, above a floor of one 8-bit code."""
        self.outputs.clear()
        damage, before, after = self.play_frame()
        self.network.zero_grad()
        torch.autograd.backward(loss_of(after, damage) + trunk_penalty(self.outputs))
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate_at(self.recipe, self.step)
            optimiser.step()
        self.step += 1
        return 10 * ((before + 1) / (after.detach() + 1)).log10()


def train(run: Run, checkpoint: Path, report: Callable[[str], None]) -> None:
    if checkpoint.exists():
        run.restore(checkpoint)
    while run.step < run.recipe.steps:
        gains, deadline = [run.learn()], time.monotonic() + CHECKPOINT_SECONDS
        while run.step < run.recipe.steps and time.monotonic() < deadline:
            gains.append(run.learn())
        run.save(checkpoint)
        means = dict(zip((name for name, *_ in TILES), torch.stack(gains).mean(0), strict=True))
        listed = ", ".join(f"{name} {gain:.2f}" for name, gain in means.items())
        report(f"step {run.step} of {run.recipe.steps}, dB gained: {listed}")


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
        run = Run(Recipe(**{name: getattr(given, name) for name in asdict(Recipe())}), not given.eager)
        train(
            run,
            given.output.with_name(given.output.name + ".checkpoint"),
            lambda line: print(line, flush=True),
        )
        files.save(run.network, given.output)
    except (files.ModelError, ValueError, OSError, CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
