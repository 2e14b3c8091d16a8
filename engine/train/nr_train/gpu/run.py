"""Training steps as CUDA graphs. With the device "cpu" they run uncaptured, for Triton's interpreter."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..mosaics import FRAMES
from ..network import Network
from ..recipe import (
    CHECKPOINT_SECONDS,
    MATRICES_END,
    Recipe,
    check_settings,
    first_network,
    loss_of,
    play_frame,
    store,
)
from ..tuning import make_conditioned
from .blocks import in_triton
from .optimiser import FlatOptimiser
from .pool import TILES, Pool, TileSet

CHECKPOINT_VERSION = "cuda 2"
TURNS = 8  # batches that take turns, since a clip's frames are too alike to follow each other
WARMUP_STEPS = 300
FALLING_SHARE = 0.8
FIRST_TOLERANCE = 40  # a mean square, in 8-bit codes
TOLERANT_SHARE = 0.4


def rates_at(rate: float, step: int, progress: float) -> list[float]:
    """Muon's and Adam's. They warm up, hold, and fall to nothing."""
    warmth = (step + 1) / WARMUP_STEPS
    return [
        share * rate * max(0, min(warmth, 1, (end - progress) / FALLING_SHARE))
        for share, end in [(1, MATRICES_END), (0.5, 1)]
    ]


def tolerance_at(progress: float) -> float:
    """A new model that is held to leaving clean pictures alone learns to do nothing at all."""
    return float(FIRST_TOLERANCE ** max(0, 1 - progress / TOLERANT_SHARE))


@dataclass
class Playhead:
    planes: Tensor
    rest: Tensor
    frame: int = 0
    end: int = FRAMES


class Step:
    """One for each way that a mosaic lies. A graph always reads and writes the same tensors."""

    def __init__(self, run: "GpuRun", playhead: Playhead) -> None:
        self.run = run
        self.planes, self.rest = (
            torch.stack([one[0]] * run.recipe.batch).float().contiguous()
            for one in (playhead.planes, playhead.rest)
        )
        self.history = torch.zeros_like(self.planes[..., :3])
        self.play: Callable[[], None] = self._learn
        if self.planes.is_cuda:
            self._capture()

    def _capture(self) -> None:
        """Kernels are compiled by running them, which must leave no trace."""
        tensors = [*self.run.optimiser.state, self.run.gains]
        kept, stream, graph = [one.clone() for one in tensors], torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._learn()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            self._learn()
        for one, before in zip(tensors, kept, strict=True):
            one.copy_(before)
        self.play = graph.replay

    def _learn(self) -> None:
        facts, kinds = self.rest[..., :-1], self.rest[..., -1]
        (damage, before, after), history = play_frame(self.run.network, self.planes, facts, self.history)
        torch.autograd.backward(loss_of(after, damage, self.run.schedule[2]))
        with torch.no_grad():
            self.run.optimiser.step(self.run.schedule[:2])
            self.history.copy_(history)
            gains = 10 * ((before + 1) / (after + 1)).log10()
            self.run.gains.index_add_(0, kinds.flatten().long(), gains.flatten() / len(gains))


class GpuRun:
    def __init__(self, recipe: Recipe, tiles: Iterator[TileSet], device: str = "cuda") -> None:
        torch.manual_seed(recipe.seed)
        torch.backends.cuda.matmul.allow_tf32 = True  # it holds any half
        network = first_network(recipe)
        make_conditioned(network)
        self.recipe, self.step, self.seconds = recipe, 0, 0.0
        self.network = in_triton(network, device)
        self.optimiser = FlatOptimiser(self.network)
        self.schedule = torch.tensor([0.0, 0, 1], device=device)  # the two rates, and the tolerance
        self.gains = torch.zeros(len(TILES), device=device)
        self.pool = Pool(tiles, device, np.random.default_rng(recipe.seed))
        self.playheads = [
            [self._playhead(turn, int(self.pool.rng.integers(FRAMES)) + 1) for _ in range(recipe.batch)]
            for turn in range(TURNS)
        ]
        self.steps = [Step(self, self.playheads[turn][0]) for turn in range(2)]
        self.histories = [torch.zeros_like(self.steps[turn % 2].history) for turn in range(TURNS)]

    def _playhead(self, turn: int, end: int = FRAMES) -> Playhead:
        return Playhead(*self.pool.mosaic(is_turned=turn % 2 == 1), end=end)

    @property
    def progress(self) -> float:
        return self.recipe.progress(self.step, self.seconds)

    def learn(self) -> None:
        turn = self.step % TURNS
        step, playheads = self.steps[turn % 2], self.playheads[turn]
        for place, playhead in enumerate(playheads):
            step.planes[place], step.rest[place] = (
                playhead.planes[playhead.frame],
                playhead.rest[playhead.frame],
            )
            playhead.frame += 1
            if playhead.frame == playhead.end:
                playheads[place] = self._playhead(turn)
        schedule = [*rates_at(self.recipe.rate, self.step, self.progress), tolerance_at(self.progress)]
        self.schedule.copy_(torch.tensor(schedule), non_blocking=True)
        step.history.copy_(self.histories[turn])
        step.play()
        self.histories[turn].copy_(step.history)
        self.step += 1

    def save(self, path: Path) -> None:
        state = {"version": CHECKPOINT_VERSION, "recipe": asdict(self.recipe), "step": self.step}
        store(state | {"seconds": self.seconds, "state": [one.cpu() for one in self.optimiser.state]}, path)

    def restore(self, path: Path) -> None:
        state = torch.load(path)
        check_settings(state, CHECKPOINT_VERSION, self.recipe, path)
        self.step, self.seconds = state["step"], state["seconds"]
        for one, saved in zip(self.optimiser.state, state["state"], strict=True):
            one.copy_(saved)

    def result(self) -> Network:
        network = Network(self.network.depths)
        network.load_state_dict(self.network.state_dict())
        return network


def train(run: GpuRun, checkpoint: Path, report: Callable[[str], None]) -> None:
    if checkpoint.exists():
        run.restore(checkpoint)
    began = time.monotonic() - run.seconds
    while run.progress < 1:
        first, deadline = run.step, run.seconds + CHECKPOINT_SECONDS
        while run.progress < 1 and run.seconds < deadline:
            run.learn()
            run.seconds = time.monotonic() - began
        run.save(checkpoint)
        gains, names = run.gains.cpu() / (run.step - first), np.array([name for name, *_ in TILES])
        run.gains.zero_()
        listed = ", ".join(f"{name} {gains[names == name].mean():.2f}" for name in dict.fromkeys(names))
        report(f"step {run.step}, {run.seconds:.0f} s, {run.pool.made} sets of tiles, dB gained: {listed}")
