"""Which blocks a network has, and the sizes that it runs at. engine/model/topology.c is the original."""

from dataclasses import dataclass
from typing import Literal

STAGES = 5
HEAD_CHANNELS = 32
FEATURES = 16
OUTPUTS = 4

Kind = Literal["pre", "window", "split", "global", "bridge", "post"]


@dataclass(frozen=True)
class Shape:
    kind: Kind
    channels: int
    phase: int = 0
    down: bool = False
    up: bool = False


@dataclass(frozen=True)
class Depths:
    stages: tuple[int, ...]
    globals: int = 0

    @classmethod
    def parse(cls, text: str) -> "Depths":
        """As in 4,4,6,8,8 or 2,2,2,2,2/1 or 1,1,2."""
        listed, _, count = text.partition("/")
        stages = tuple(int(depth) for depth in listed.split(","))
        if not 2 <= len(stages) <= STAGES or min(stages) < 1 or (count and len(stages) < STAGES):
            raise ValueError(f"'{text}' is not two to five depths, such as 4,4,6,8,8 or 1,1,2")
        return cls(stages, int(count or 8) if len(stages) == STAGES else 0)

    @property
    def is_full(self) -> bool:
        return len(self.stages) == STAGES

    def shapes(self) -> list[Shape]:
        def block(stage: int, place: int, down: bool = False, up: bool = False) -> Shape:
            return Shape(
                "split" if stage == STAGES - 1 else "window", HEAD_CHANNELS << stage, place % 4, down, up
            )

        last = len(self.stages) - 1
        shapes = [Shape("pre", HEAD_CHANNELS)]
        for stage, depth in enumerate(self.stages):
            descends = self.is_full or stage < last
            shapes += [block(stage, i, down=descends and i == depth - 1) for i in range(depth)]
        if self.is_full:
            shapes += [Shape("global", HEAD_CHANNELS << STAGES)] * self.globals
            shapes.append(Shape("bridge", HEAD_CHANNELS << last, up=True))
        for stage in reversed(range(last + self.is_full)):
            depth = self.stages[stage]
            shapes += [block(stage, depth + i, up=i == 0 and stage != last) for i in range(depth)]
        return [*shapes, Shape("post", HEAD_CHANNELS, 1)]

    def padded_size(self, width: int, height: int) -> tuple[int, int]:
        if not self.is_full:
            return round_up(width, 4 << len(self.stages)), round_up(height, 4 << len(self.stages))
        across, down = _alignment(width), _alignment(height)
        width, height = max(round_up(width, across), 320), max(round_up(height, down), 320)
        return width + across * (width % (4 * across) == 0 and height % (4 * down) == 0), height


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


def halve(side: int) -> int:
    return round_up(-(-side // 2), 4)


def _alignment(side: int) -> int:
    side = max(side, 33)
    alignment = 2 if halve(side) % 8 else 1
    for _ in range(STAGES + 1):
        alignment *= 2 if halve(side) < side else 1
        side = halve(side)
    return alignment
