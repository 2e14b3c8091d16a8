"""Loading and saving models. nr-model converts every other format to and from safetensors."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from .attention import WINDOW_TOKENS
from .network import Block, Network, part_sizes
from .topology import HEAD_CHANNELS, Depths, Shape

METADATA = {"format": "dlssnr-logical-v18", "fully_logical": "true"}
SUFFIXES = {
    "w0": "first_projection_weight", "w1": "weight1", "w2": "weight2", "w3": "weight3", "wqkv": "qkv_weight",
    "wproj": "projection_weight", "wdown": "weight0", "wup": "weight0", "adapter": "input_adapter_weight",
    "ffn_skip": "ffn_cos_skip", "attn_skip": "attn_cos_skip", "merge_skip": "sin",
    "up_scale": "inp_merge_sin", "bias": "attn_bias", "temperature": "attn_scale",
    "blend_scale": "blend_scale",
}  # fmt: skip
OWN_SUFFIXES = {
    "wide": {
        "w1": "ffn_expand_weight",
        "w2": "ffn_branch_projection_weight",
        "w3": "ffn_output_projection_weight",
    },
    "split": {"w1": "group_expand_weight", "w2": "group_project_weight", "wdown": "weight"},
    "global": {"w1": "weight", "w2": "weight"},
    "bridge": {"wup": "conv_weight", "merge_skip": "inp_upsample_sin"},
    "post": {"merge_skip": "inp_merge_cos"},
}
LAYERS = {
    "split": {
        "w3": 1,
        "ffn_skip": 1,
        "wqkv": 2,
        "bias": 2,
        "temperature": 2,
        "wproj": 3,
        "attn_skip": 3,
        "wdown": 4,
    },
    "global": {"w2": 1, "ffn_skip": 1, "wqkv": 2, "temperature": 2, "wproj": 4, "attn_skip": 4},
}


class ModelError(Exception):
    pass


def nr_model(*arguments: str | Path) -> str:
    """Runs $NR_MODEL, or else the nr-model of this checkout or on the path."""
    built = Path(__file__).parents[3] / "build/nr-model"
    program = os.environ.get("NR_MODEL") or shutil.which(built) or shutil.which("nr-model")
    if not program:
        raise ModelError("nr-model is needed to read and write models; run make")
    result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        raise ModelError(result.stderr.strip())
    return result.stdout


def _family(shape: Shape) -> str:
    return "wide" if shape.kind == "window" and shape.channels > HEAD_CHANNELS else shape.kind


def _stored_bias_order() -> Tensor:
    """The element of [query, key] at each stored place."""
    t = torch.arange(WINDOW_TOKENS)
    position = (t // 32 * 4 + t // 4 % 4) * 8 + t // 16 % 2 * 4 + t % 4
    pairs = position[:, None] * WINDOW_TOKENS + position
    return pairs.reshape(4, 2, 8, 4, 2, 4, 2).permute(0, 3, 2, 5, 4, 1, 6).flatten()


def _logical(index: int, shape: Shape, part: str, values: Tensor) -> dict[str, Tensor]:
    """A part's logical tensors. This only rearranges."""
    family, heads = _family(shape), shape.channels // HEAD_CHANNELS
    prefix = f"block{index}.layer{LAYERS.get(family, {}).get(part, 0)}."
    if part == "whead":
        return {prefix + "out_gain": values[:16], prefix + "out_conv_weight": values[16:]}
    if part == "bias" and heads in (1, 16):
        values = values.flatten(1)[:, _stored_bias_order()].reshape(values.shape)
    elif part == "w1" and family == "wide":
        values = values.reshape(heads, heads, HEAD_CHANNELS, -1, HEAD_CHANNELS).permute(0, 3, 1, 2, 4)
    elif part == "w2" and family == "wide":
        values = torch.unflatten(values, 1, (-1, HEAD_CHANNELS))
    elif part in ("w1", "w2"):
        values = values.squeeze(0)
    return {prefix + OWN_SUFFIXES.get(family, {}).get(part, SUFFIXES[part]): values}


def _fill(index: int, block: Block, tensors: dict[str, Tensor]) -> None:
    for part in part_sizes(block.shape):
        values: Tensor = getattr(block, part).data
        places = torch.arange(values.numel()).reshape(values.shape)
        for name, rearranged in _logical(index, block.shape, part, places).items():
            values.view(-1)[rearranged] = tensors[name].float()


def load(model: str | Path) -> Network:
    """Takes anything that --model does."""
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder) / "model.dlssmodel"
        nr_model("export", model, package)
        network = Network(Depths.parse(json.loads(nr_model("inspect", package, "--json"))["depths"]))
        tensors = load_file(package / "weights.safetensors")
        for index, block in enumerate(network.blocks):
            _fill(index, block, tensors)
    return network


def save(network: Network, path: str | Path) -> None:
    """Writes a package if the name ends in .dlssmodel, and otherwise a container. It never overwrites."""
    tensors: dict[str, Tensor] = {}
    for index, block in enumerate(network.blocks):
        for part in part_sizes(block.shape):
            values = block.part(part).copysign(getattr(block, part)).detach()
            tensors |= _logical(index, block.shape, part, values if part == "temperature" else values.half())
        if block.shape.kind == "global":
            tensors[f"block{index}.layer3.attention_scalar"] = torch.ones(1, dtype=torch.half)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "weights.safetensors"
        save_file({name: values.contiguous().clone() for name, values in tensors.items()}, file, METADATA)
        nr_model("export", file, path)
