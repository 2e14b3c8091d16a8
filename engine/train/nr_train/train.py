"""Trains a restoration model. Run it again with the same arguments, and it resumes."""

import argparse
import ctypes
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from . import files, frame
from .canvases import make_canvases
from .mosaics import ClipMosaic, make_mosaic
from .network import Network
from .topology import Depths
from .tuning import fresh_network, make_optimisers

MOSAICS = 8
CHECKPOINT_SECONDS = 60

# An error of one 8-bit code. The loss is in decibels, and this keeps clean clips from ruling it.
ERROR_FLOOR = (1.0 / 255) ** 2


@dataclass(frozen=True)
class Recipe:
    depths: str = "1,1,2"
    steps: int = 6400
    rate: float = 0.004
    seed: int = 1
    start: str = ""


@dataclass
class Playhead:
    mosaic: int
    frame: int = 0
    history: Tensor | None = None


def rate_at(recipe: Recipe, step: int) -> float:
    """It warms up, holds, and falls to nothing."""
    return recipe.rate * min((step + 1) / 100, 1, (1 - step / recipe.steps) / 0.7)


class Run:
    """Several mosaics take turns, each keeping its history, so that no frame is rendered only for that."""

    def __init__(self, recipe: Recipe, compiled: bool) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.step = recipe, 0
        self.network: Network = (
            files.load(recipe.start) if recipe.start else fresh_network(Depths.parse(recipe.depths))
        )
        self.optimisers = make_optimisers(self.network, recipe.rate)
        if compiled:
            self.network.compile(dynamic=False)
        self.canvases = make_canvases(recipe.seed)
        self.playheads = [Playhead(number) for number in range(MOSAICS)]
        self.mosaics: dict[int, ClipMosaic] = {}

    def save(self, path: Path) -> None:
        state = {
            "version": 1,
            "recipe": asdict(self.recipe),
            "step": self.step,
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "playheads": [
                {"reel": one.mosaic, "frame": one.frame, "history": one.history} for one in self.playheads
            ],
        }
        torch.save(state, path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)

    def restore(self, path: Path) -> None:
        state = torch.load(path)
        if state["version"] != 1 or state["recipe"] != asdict(self.recipe):
            raise files.ModelError(
                f"{path} is from a run with other settings, {state['recipe']}; remove it to start again"
            )
        self.step = state["step"]
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.playheads = [Playhead(one["reel"], one["frame"], one["history"]) for one in state["playheads"]]

    def play_frame(self) -> tuple[Tensor, Tensor]:
        """Returns each clip's error in decibels, before and after."""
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
            controls=frame.Controls(structure=mosaic.strength, auto_mask=mosaic.auto_mask),
            index=self.step,
        )
        playhead.frame, playhead.history = at + 1, history.detach()
        if playhead.frame == len(mosaic.colour):
            del self.mosaics[playhead.mosaic]
            self.playheads[self.step % MOSAICS] = Playhead(playhead.mosaic + MOSAICS)
        before, after = (
            10 * (mosaic.clip_means((one - mosaic.target[at]).square()) + ERROR_FLOOR).log10()
            for one in (colour, picture)
        )
        return before, after

    def learn(self) -> Tensor:
        """Returns each clip's gain in decibels."""
        before, after = self.play_frame()
        self.network.zero_grad()
        torch.autograd.backward(after.mean())
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate_at(self.recipe, self.step)
            optimiser.step()
        self.step += 1
        return before - after.detach()


def train(run: Run, checkpoint: Path, report: Callable[[str], None]) -> None:
    if checkpoint.exists():
        run.restore(checkpoint)
    while run.step < run.recipe.steps:
        gains, deadline = [run.learn()], time.monotonic() + CHECKPOINT_SECONDS
        while run.step < run.recipe.steps and time.monotonic() < deadline:
            gains.append(run.learn())
        run.save(checkpoint)
        means = " ".join(f"{gain:5.2f}" for gain in torch.stack(gains).mean(0))
        report(f"step {run.step} of {run.recipe.steps}, dB gained on each kind of clip: {means}")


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
        meaning = (
            "fine-tune this model, rather than a new one of --depths"
            if name == "start"
            else f"default {default}"
        )
        parser.add_argument(f"--{name}", type=type(default), default=default, help=meaning)
    parser.add_argument(
        "--eager", action="store_true", help="do not compile: slower, but needs no C++ compiler"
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
    except (files.ModelError, ValueError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
