"""Makes examples for the network that refines the built-in interpolation, and trains it on them."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..muon import Muon
from . import examples
from .network import MISS_INPUT, Network, corrected

SQUARES_PER_THREAD, WARMUP_STEPS, DECAYING_SHARE, REPORTED_STEPS = 8, 30, 0.7, 1000
ADAM_SHARE = 0.5  # of the rate, for the biases and the last layer


def loss_of(network: Network, places: Tensor, pictures: Tensor) -> Tensor:
    """The change in squared error, relative to about what the error was.

    That is judged mostly from the two frames. If it were the error itself, a square would count for less when
    the motion turned out otherwise, and the network would learn to gamble."""

    def error(picture: Tensor) -> Tensor:
        return (picture - pictures[:, 3:]).square().mean((1, 2, 3))

    before = error(pictures[:, :1])
    miss, change = (4 * places[:, MISS_INPUT]).exp2(), (pictures[:, 1] - pictures[:, 2]).square()
    usual = 2 + 0.3 * miss.mean((1, 2)) + 0.01 * change.mean((1, 2)) + 0.25 * before
    return ((error(corrected(network, places, pictures)) - before) / usual).mean()


def train(given: argparse.Namespace) -> None:
    """Each thread takes a batch of its own, since these layers are too small to share out."""
    torch.manual_seed(given.seed)
    torch.set_num_threads(1)
    network, data = Network(), examples.Examples(given.examples)
    if given.start:
        network.load(given.start)
    matrices = [layer.get_parameter("weight") for layer in network.layers[:-1]]
    others = [each for each in network.parameters() if not any(each is matrix for matrix in matrices)]
    optimisers = {Muon(matrices, given.rate): 1.0, torch.optim.Adam(others, betas=(0.9, 0.99)): ADAM_SHARE}
    generators = np.random.default_rng(given.seed).spawn(given.threads)

    def gradients(rng: np.random.Generator) -> tuple[Tensor, ...]:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        loss = loss_of(network, *data.batch(rng, SQUARES_PER_THREAD))
        losses.append(loss.item())
        return torch.autograd.grad(loss, matrices + others)

    losses: list[float] = []
    start, step = time.monotonic(), 0

    def progress() -> float:
        return float((time.monotonic() - start) / given.seconds if given.seconds else step / given.steps)

    with ThreadPoolExecutor(given.threads) as threads:
        while (left := 1 - progress()) > 0:
            step += 1
            for each, *parts in zip(matrices + others, *threads.map(gradients, generators), strict=True):
                each.grad = sum(parts) / len(parts)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            for optimiser, share in optimisers.items():
                optimiser.param_groups[0]["lr"] = (
                    given.rate * share * min(step / WARMUP_STEPS, left / DECAYING_SHARE, 1)
                )
                optimiser.step()
            if step % REPORTED_STEPS == 0:
                print(f"step {step}: loss {np.mean(losses):.4f}", flush=True)
                losses.clear()
                network.save(given.output)
    network.save(given.output)
    print(f"{step} steps")


def make_examples(given: argparse.Namespace) -> None:
    sources = examples.Sources(given.pictures, given.videos)
    examples.write(given.examples, sources, given.seed, given.count, given.threads)


def main() -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("examples", type=Path, help="their folder")
    shared.add_argument("--seed", type=int, default=1)
    shared.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser = argparse.ArgumentParser("python -m nr_train.interpolation", description=__doc__)
    commands = parser.add_subparsers(required=True)

    making = commands.add_parser("examples", parents=[shared], help="add examples to a folder")
    making.add_argument("--count", type=int, default=60000, help="of examples, which take 200 KiB each")
    making.add_argument("--pictures", default="", help="a folder of photographs to generate clips from")
    making.add_argument(
        "--videos", type=Path, nargs="+", default=[], help="of at least 20 frames; all are held in memory"
    )
    making.set_defaults(run=make_examples)

    training = commands.add_parser("train", parents=[shared], help="train on a folder of examples")
    training.add_argument(
        "output", type=Path, help="weights, in the form of engine/families/flow/refinement.bin"
    )
    training.add_argument("--start", type=Path, help="weights to go on from")
    training.add_argument("--steps", type=int, default=30000)
    training.add_argument("--seconds", type=float, help="fit the schedule to the clock, in place of --steps")
    training.add_argument("--rate", type=float, default=0.001)
    training.set_defaults(run=train)
    given = parser.parse_args()
    given.run(given)


if __name__ == "__main__":
    main()
