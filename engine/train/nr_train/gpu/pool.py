"""Worker processes make tiles, and the newest wait on the GPU, which uses each several times."""

import itertools
import os
import queue
import threading
from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from .. import mosaics
from ..canvases import Canvases

TILES = mosaics.TILES + mosaics.MORE_TILES
TILE_ROWS = 72
SETS = 256  # of 40 MB each

TileSet = tuple[Tensor, Tensor]


def make_tiles(canvases: Canvases, rng: np.random.Generator) -> TileSet:
    """One of each of TILES: [tile, frame, row, column, plane], and [tile, frame, fact]."""
    tiles = [mosaics.make_tile(rng, canvases, degrade, stills, TILE_ROWS) for _, degrade, stills in TILES]
    return torch.stack([planes.half() for planes, _ in tiles]), torch.stack([facts for _, facts in tiles])


class _TileSets(IterableDataset[TileSet]):
    def __init__(self, seed: list[int], folder: str) -> None:
        self.seed, self.folder = seed, folder

    def __iter__(self) -> Iterator[TileSet]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        os.nice(5)  # the process that feeds the GPU comes first
        canvases = Canvases(int(rng.integers(2**32)), self.folder, generated=2)
        return (make_tiles(canvases, rng) for _ in itertools.count())


def start_workers(seed: list[int], folder: str) -> Iterator[TileSet]:
    """They are forked, so this comes before CUDA starts."""
    workers = max(1, len(os.sched_getaffinity(0)) - 1)
    sets = _TileSets(seed, folder)
    return iter(DataLoader(sets, None, num_workers=workers, multiprocessing_context="fork", in_order=False))


class Pool:
    def __init__(self, source: Iterator[TileSet], device: str, rng: np.random.Generator) -> None:
        self.device, self.rng, self.made = device, rng, 0
        self.sets: deque[TileSet] = deque(maxlen=SETS)
        self.arrivals: queue.Queue[TileSet | Exception] = queue.Queue(4)
        threading.Thread(target=self._receive, args=[source], daemon=True).start()

    def _receive(self, source: Iterator[TileSet]) -> None:
        try:
            for planes, rest in source:
                self.arrivals.put((planes, rest) if self.device == "cpu" else (planes.pin_memory(), rest))
        except Exception as error:
            self.arrivals.put(error)

    def _take_arrivals(self) -> None:
        while not self.sets or not self.arrivals.empty():
            arrival = self.arrivals.get()
            if isinstance(arrival, Exception):
                raise arrival
            planes, rest = (one.to(self.device, non_blocking=True) for one in arrival)
            self.sets.append((planes, rest))
            self.made += 1

    def mosaic(self, is_turned: bool) -> tuple[Tensor, Tensor]:
        """Tiles in a new order, perhaps mirrored. Returns [frame, row, column, plane], and [frame, row of
        tiles, column of tiles, channel], whose last channel is the tile's place in TILES."""
        self._take_arrivals()
        planes, rest = self.sets[self.rng.integers(len(self.sets))]
        order = torch.from_numpy(self.rng.permutation(len(TILES))).to(self.device, non_blocking=True)
        rest = torch.cat([rest[order], order[:, None, None].expand(-1, mosaics.FRAMES, 1)], -1)
        rest = torch.unflatten(rest, 0, (mosaics.DOWN, -1)).permute(2, 0, 1, 3)
        planes = torch.unflatten(planes[order], 0, (mosaics.DOWN, -1)).permute(2, 0, 3, 1, 4, 5)
        for component, axis in enumerate([4, 2]):
            if self.rng.random() < 0.5:
                planes = planes.flip(axis)
                planes[..., mosaics.MOTION.start + component] *= -1
        planes = planes.flatten(3, 4).flatten(1, 2)
        if is_turned:
            planes[..., mosaics.MOTION] = planes[..., mosaics.MOTION].flip(-1)
            return planes.transpose(1, 2), rest.transpose(1, 2)
        return planes, rest
