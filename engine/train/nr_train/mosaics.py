"""A mosaic of degraded clips, which training plays a frame at a time.

In a batch of small clips every deep window would reach past an edge. A model learns to count on that, and
then fails on large pictures. This mosaic has inner windows at every level, and comes in two shapes, so that
every edge has both whole and partial ones. Each tile is cut from a larger frame, whose noise levels it gets.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from . import degradations, levels
from .canvases import Canvases
from .scenes import make_clip, smooth_field

FRAMES = 24
CLIP_SIDE = 192
STILL_SIDES = [192, 256, 352, 448]  # a larger frame is likelier to have a flat part, which shows its noise
TILE_ROWS, TILE_COLUMNS = 40, 64  # multiples of 8, as a codec's blocks are
DOWN, ACROSS = 4, 3

# The lengths of warm-ups, and their shares. The engine's default is 4.
WARMUPS = [0, 1, 2, 4, 8]
STILLS_WARMUPS = [0.1, 0.2, 0.27, 0.4, 0.03]
CLIPS_WARMUPS = [0.75, 0.1, 0.05, 0.1, 0]

Degradation = Callable[[np.random.Generator, Tensor], degradations.Pair]

# Each tile's name, its damage, and the share of its sources that are stills.
TILES: list[tuple[str, Degradation, float]] = [
    ("clean still", degradations.no_damage, 1),
    ("clean clip", degradations.no_damage, 0.5),
    ("Gaussian still", degradations.gaussian_noise, 1),
    ("Gaussian still", degradations.gaussian_noise, 1),
    ("Gaussian clip", degradations.gaussian_noise, 0),
    ("camera still", degradations.camera_noise, 1),
    ("grain", degradations.film_grain, 0.9),
    ("camera clip", degradations.camera_noise, 0.5),
    ("JPEG", degradations.compression, 1),
    ("JPEG", degradations.compression, 1),
    ("H.264", degradations.compression, 0),
    ("render", degradations.render_noise, 0.45),
]
# A GPU's larger mosaic has these too.
MORE_TILES = [TILES[place] for place in (0, 2, 2, 5, 5, 6, 10, 11)]

# What varies over a tile: colour, target, motion and confidence.
PLANES = [3, 3, 2, 1]
MOTION = slice(6, 8)
# What does not: the conditions, and the mean squared damage to its whole source.
FACTS = [levels.CONDITIONS, 1]

Tile = tuple[Tensor, Tensor]  # [frame, row, column, plane] and [frame, fact]


@dataclass
class ClipMosaic:
    planes: Tensor  # [frame, 1, row, column, plane]
    facts: Tensor  # [frame, 1, row of tiles, column of tiles, fact]
    places: Tensor  # of each of TILES, among the tiles in row order


def _given_motion(rng: np.random.Generator, motion: Tensor) -> Tensor:
    """A renderer's is true, an estimate is near, and --motion zero has none."""
    kind = rng.random()
    error = smooth_field(rng, 2, *motion.shape[1:3]) * rng.uniform(0, 0.5)
    return motion if kind < 0.3 else motion + error if kind < 0.85 else motion * 0


def _confidence(rng: np.random.Generator, rows: int) -> Tensor:
    """Estimated motion comes with holes in it."""
    if rng.random() < 0.85:
        return torch.full((rows, TILE_COLUMNS, 1), float(rng.random() > 0.02))
    return (1 + rng.uniform(0, 4) + 4 * smooth_field(rng, 1, rows, TILE_COLUMNS)).clamp(0, 1)


def _busy_place(rng: np.random.Generator, picture: Tensor, rows: int) -> tuple[int, int]:
    """A tile's top and left: the busiest of a few, since flat ones teach little."""

    def detail(place: list[int]) -> float:
        green = picture[place[0] : place[0] + rows, place[1] : place[1] + TILE_COLUMNS, 1]
        return float(green.diff().abs().mean())

    choices = [(len(picture) - rows) // 8 + 1, (picture.shape[1] - TILE_COLUMNS) // 8 + 1]
    top, left = max((8 * rng.integers(choices, size=(rng.integers(1, 5), 2))).tolist(), key=detail)
    return top, left


def _crop(
    rng: np.random.Generator, pair: degradations.Pair, motion: Tensor, found: Tensor, rows: int
) -> Tile:
    """One tile of a source, perhaps after a warm-up: its first frame again, with no motion."""
    frames = len(pair.damaged)
    warmup = int(rng.choice(WARMUPS, p=STILLS_WARMUPS if frames == 1 else CLIPS_WARMUPS))
    order = [0] * warmup + list(range(frames))
    top, left = _busy_place(rng, pair.target[0], rows)
    colour, target, motion = (
        part[order, top : top + rows, left : left + TILE_COLUMNS]
        for part in (pair.damaged, pair.target, motion)
    )
    motion, confidence = _given_motion(rng, motion), torch.stack([_confidence(rng, rows) for _ in order])
    motion[: warmup + 1], confidence[0], confidence[1 : warmup + 1] = 0, 0, 1
    repeats = torch.tensor([[0 < at <= warmup] for at in range(len(order))])
    damage = (pair.damaged[0] - pair.target[0]).square().mean().expand(len(order), 1)
    facts = torch.cat([levels.as_conditions(found[order], repeats, pair.is_log), damage], -1)
    return torch.cat([colour, target, motion, confidence], -1), facts


def _noisiness(source: tuple[Tensor, Tensor]) -> float:
    return float(levels.measure(source[0])[0, 1])


def _make_source(
    rng: np.random.Generator, canvases: Canvases, degrade: Degradation, frames: int
) -> tuple[degradations.Pair, Tensor]:
    side = int(rng.choice(STILL_SIDES)) if frames == 1 else CLIP_SIDE
    # The clean stills that are hard to leave alone are those whose texture measures like noise. Grain on such
    # a still cannot be told from it, and would teach the model to smear both.
    is_hard = degrade is degradations.no_damage and frames == 1 and rng.random() < 0.5
    is_easy = degrade is degradations.film_grain and frames == 1
    sources = [make_clip(rng, canvases, frames, side) for _ in range(3 if is_hard or is_easy else 1)]
    clip, motion = (max if is_hard else min)(sources, key=_noisiness) if len(sources) > 1 else sources[0]
    return degrade(rng, clip), motion


def make_tile(
    rng: np.random.Generator, canvases: Canvases, degrade: Degradation, stills: float, rows: int
) -> Tile:
    """A source costs more than its crops do, so it gives several."""
    crops: list[Tile] = []
    while sum(len(facts) for _, facts in crops) < FRAMES:
        # A few clips are long, so that a history that drifts gets corrected.
        frames = 1 if rng.random() < stills else int(rng.choice([6, 8, 12, FRAMES], p=[0.4, 0.35, 0.2, 0.05]))
        pair, motion = _make_source(rng, canvases, degrade, frames)
        found = levels.measure(pair.damaged)
        crops += [
            _crop(rng, pair, motion, found, rows) for _ in range(2 if frames == 1 else FRAMES // frames)
        ]
    planes, facts = (torch.cat(parts)[:FRAMES] for parts in zip(*crops, strict=True))
    return planes, facts


def make_mosaic(canvases: Canvases, seed: int, number: int) -> ClipMosaic:
    rng = np.random.default_rng([seed, number])
    order = torch.from_numpy(rng.permutation(len(TILES)))
    tiles = [make_tile(rng, canvases, TILES[place][1], TILES[place][2], TILE_ROWS) for place in order]
    planes, facts = (
        torch.unflatten(torch.stack(parts, 1), 1, (DOWN, ACROSS)) for parts in zip(*tiles, strict=True)
    )
    planes, order = planes.transpose(2, 3).flatten(3, 4).flatten(1, 2), order.reshape(DOWN, ACROSS)
    if number % 2:
        planes[..., MOTION] = planes[..., MOTION].flip(-1)
        planes, facts, order = planes.transpose(1, 2), facts.transpose(1, 2), order.T
    return ClipMosaic(planes[:, None], facts[:, None], order.flatten().argsort())
