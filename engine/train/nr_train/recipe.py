"""What training on the CPU and on a GPU share: the settings, the start and the loss."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from . import files, frame, levels
from .mosaics import FACTS, PLANES
from .network import Network
from .topology import Depths
from .tuning import deepened, fresh_network

CHECKPOINT_SECONDS = 60
USUAL_DEPTHS = "2,2,2"
# Rounded weights flicker between neighbouring values to the end, so the matrices stop before the rest does.
MATRICES_END = 0.98
SHIFT_WEIGHT = 2
LOG_CODE = 2.5  # the displayed codes that one of the curve for linear light spans, at middle grey


@dataclass(frozen=True)
class Recipe:
    depths: str = ""
    steps: int = 9000
    rate: float = 0.004
    seed: int = 1
    start: str = ""
    pictures: str = ""
    batch: int = 1
    seconds: float = 0.0

    def progress(self, step: int, seconds: float) -> float:
        return seconds / self.seconds if self.seconds else step / self.steps


def first_network(recipe: Recipe) -> Network:
    if not recipe.start:
        return fresh_network(Depths.parse(recipe.depths or USUAL_DEPTHS))
    network = files.load(recipe.start)
    return deepened(network, Depths.parse(recipe.depths)) if recipe.depths else network


def _tile_errors(difference: Tensor) -> Tensor:
    """A shift of a whole tile's colour shows more than noise does, and in linear light is an exposure."""
    return difference.square().mean((2, 4, 5)) + SHIFT_WEIGHT * difference.mean((2, 4)).square().mean(-1)


def play_frame(
    network: Network, planes: Tensor, facts: Tensor, history: Tensor
) -> tuple[list[Tensor], Tensor]:
    """One frame of some mosaics. Returns the next history, after each tile's mean squared errors in displayed
    8-bit codes: of its source, and of itself before and after."""
    colour, target, motion, confidence = torch.split(planes, PLANES, -1)
    conditions, damage = torch.split(facts, FACTS, -1)
    controls = frame.Controls(conditions=conditions)
    picture, history = frame.render(
        network, colour, history, motion, confidence=confidence, controls=controls
    )
    batch, down, across, _ = facts.shape
    tiled = (batch, down, colour.shape[1] // down, across, -1)
    errors = [_tile_errors((one - target).reshape(*tiled, 3)) for one in (colour, picture)]
    codes = 255 * (1 + (LOG_CODE - 1) * (conditions[..., levels.FEATURES - 1] == levels.LINEAR))
    return [one * codes**2 for one in (damage[..., 0], *errors)], history.detach()


def loss_of(errors: Tensor, damage: Tensor, tolerance: Tensor | float = 1) -> Tensor:
    """Both are each tile's mean square, in 8-bit codes. An error counts against what such damage usually
    leaves, so that heavy noise does not rule. Decibels would do that too, but forgive a smeared texture."""
    usual = tolerance / 2 + torch.minimum(damage, 1.2 * damage**0.55)
    return (8 * (1 + errors / usual).sqrt()).mean()


def store(state: dict[str, Any], path: Path) -> None:
    torch.save(state, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def check_settings(state: dict[str, Any], version: int | str, recipe: Recipe, path: Path) -> None:
    if state["version"] != version or asdict(Recipe()) | state["recipe"] != asdict(recipe):
        raise files.ModelError(
            f"{path} is from a run with other settings, {state['recipe']}; remove it to start again"
        )
