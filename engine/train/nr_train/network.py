"""The network of docs/network.md, for any depths. Tensors are [batch, row, column, channel].

Parameters are floats, and are rounded as they are used, so the result is that of the saved model.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from . import fused
from .attention import WINDOW_TOKENS, global_attention, window_attention
from .numbers import gate, half, quantise
from .topology import FEATURES, HEAD_CHANNELS, OUTPUTS, Depths, Shape, halve

E4M3_PARTS = {"w0", "w1", "w2", "w3", "wqkv", "wproj", "wdown", "wup"}
SPLIT_PATHS = 8
MARKED_CHANNELS = 4  # of a conditioned model, which take none of features 0 to 2


def part_sizes(shape: Shape) -> dict[str, tuple[int, ...]]:
    """A matrix is [inputs, outputs], after its path if it has one."""
    c, heads = shape.channels, shape.channels // HEAD_CHANNELS
    sizes: dict[str, tuple[int, ...]] = {"wup": (2 * c, c), "merge_skip": (c,)} if shape.up else {}
    if shape.kind == "bridge":
        return sizes
    sizes |= {
        "ffn_skip": (c,),
        "wqkv": (c, 3 * c),
        "temperature": (heads,),
        "wproj": (c, c),
        "attn_skip": (c,),
    }
    if shape.kind == "global":
        return sizes | {"w1": (1, c, 4 * c), "w2": (1, 4 * c, c)}

    sizes["bias"] = (heads, WINDOW_TOKENS, WINDOW_TOKENS)
    if shape.kind == "split":
        path = c // SPLIT_PATHS
        sizes |= {"w0": (c, c), "w1": (SPLIT_PATHS, path, 4 * path), "w2": (SPLIT_PATHS, 4 * path, path)}
    else:
        sizes |= {"w1": (heads, c, 4 * HEAD_CHANNELS), "w2": (heads, 4 * HEAD_CHANNELS, HEAD_CHANNELS)}
    if heads > 1:
        sizes["w3"] = (c, c)
    if shape.down:
        sizes["wdown"] = (c, 2 * c)
    if shape.kind == "pre":
        sizes["adapter"] = (FEATURES, c)
    if shape.kind == "post":
        sizes |= {"up_scale": (c,), "merge_skip": (c,), "whead": (c, OUTPUTS), "blend_scale": (1,)}
    return sizes


def _in_squares(x: Tensor) -> Tensor:
    """As [batch, row / 2, 2, column / 2, 2, channel]."""
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels)


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape, self.is_fused = shape, False
        for name, size in part_sizes(shape).items():
            self.register_parameter(name, nn.Parameter(torch.zeros(size)))

    def quantise(self, x: Tensor) -> Tensor:
        return fused.quantise(x) if self.is_fused else quantise(x)

    def part(self, name: str) -> Tensor:
        """As it is stored."""
        values: Tensor = getattr(self, name)
        if name in E4M3_PARTS:
            return self.quantise(values)
        return values if name == "temperature" else half(values)

    def feed_forward(self, x: Tensor) -> Tensor:
        w1, w2 = self.part("w1"), self.part("w2")
        if len(w1) == 1:
            return gate(x @ w1[0]) @ w2[0]
        inputs = (
            quantise(x @ self.part("w0")).chunk(len(w1), -1) if self.shape.kind == "split" else [x] * len(w1)
        )
        paths = [gate(given @ w1[path]) @ w2[path] for path, given in enumerate(inputs)]
        return quantise(torch.cat(paths, -1)) @ self.part("w3")

    def forward(self, r: Tensor) -> Tensor:
        """From the input before its Q, to `raw`."""
        if self.is_fused and self.shape.kind in ("pre", "window", "post"):
            parts = {name: self.part(name) for name in fused.PARTS if hasattr(self, name)}
            return fused.window_block(
                r, self.shape.phase, parts | {"temperature": half(parts["temperature"])}
            )
        is_narrow = self.shape.channels == HEAD_CHANNELS
        x = quantise(r)
        y = self.feed_forward(x) + (r if is_narrow else x) * self.part("ffn_skip")
        rounded = quantise(y)
        qkv, temperature = rounded @ self.part("wqkv"), half(self.part("temperature"))
        if self.shape.kind == "global":
            mixed = global_attention(qkv, temperature)
        else:
            mixed = window_attention(qkv, self.part("bias"), temperature, self.shape.phase)
        return mixed @ self.part("wproj") + (y if is_narrow else rounded) * self.part("attn_skip")

    def descend(self, raw: Tensor) -> Tensor:
        _, height, width, _ = raw.shape
        pooled = self.quantise(avg_pool2d(raw.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1))
        pooled = pad(pooled, (0, 0, 0, halve(width) - width // 2, 0, halve(height) - height // 2))
        return self.quantise(pooled @ self.part("wdown")) if self.shape.down else pooled

    def merge(self, x: Tensor, skip: Tensor) -> Tensor:
        _, height, width, _ = skip.shape
        low = x @ self.part("wup") if self.shape.up else x * self.part("up_scale")
        low = low[:, : height // 2, None, : width // 2, None]
        return torch.addcmul(low, _in_squares(skip), self.part("merge_skip")).reshape(skip.shape)


class Network(nn.Module):
    """Its parameters start as zeros."""

    def __init__(self, depths: Depths, block: type[Block] = Block) -> None:
        super().__init__()
        self.depths = depths
        self.members = nn.ModuleList(block(shape) for shape in depths.shapes())

    @property
    def blocks(self) -> list[Block]:
        return cast(list[Block], list(self.members))

    @property
    def is_conditioned(self) -> bool:
        """Whether it takes the frame's noise levels in place of the controls, by docs/frame.md's rule."""
        marked = self.blocks[0].part("adapter")[:, :MARKED_CHANNELS]
        return bool(marked[-1].any() and not marked[:3].any())

    def fuse(self) -> None:
        """From now on its window blocks run in C, which needs a compiler."""
        for block in self.blocks:
            block.is_fused = True

    def forward(self, features: Tensor) -> Tensor:
        """From the 16 features of a padded picture to its head."""
        *body, post = self.blocks
        x = features @ body[0].part("adapter")
        skips: list[Tensor] = []
        for block in body:
            r = block.merge(x, skips.pop()) if block.shape.up else x
            raw = r if block.shape.kind == "bridge" else block(r)
            x = block.quantise(raw)
            if block.shape.down or block.shape.kind == "pre":
                skips.append(x)
                x = block.descend(raw)
        head: Tensor = post(post.merge(x, skips.pop())) @ post.part("whead")
        return head
