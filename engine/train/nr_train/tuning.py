"""How a network starts, and the coordinates in which its parameters move. None of this is saved."""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

from . import levels
from .attention import WINDOW_SIDE, WINDOW_TOKENS
from .muon import Muon
from .network import E4M3_PARTS, MARKED_CHANNELS, Block, Network, part_sizes
from .topology import FEATURES, HEAD_CHANNELS, Depths

REACH = 2 * WINDOW_SIDE - 1
PICTURE_INPUTS, CONDITIONS, FILTER_INPUTS = 7, levels.FEATURES, 3
TEMPERATURE_SCALE = 8
HEAD_SCALES = [0.1, 0.1, 0.1, 1]


def _offsets() -> tuple[Tensor, Tensor]:
    """Across and down, from each query of a window to each key."""
    token = torch.arange(WINDOW_TOKENS)
    x, y = token % WINDOW_SIDE, token // WINDOW_SIDE
    return x - x[:, None], y - y[:, None]


def offset_places() -> Tensor:
    """[query, key]: a number for each way that a key can lie from its query."""
    across, down = _offsets()
    return (down + WINDOW_SIDE - 1) * REACH + across + WINDOW_SIDE - 1


def useful_inputs() -> Tensor:
    """[feature, input]: one, the colour, its change from the past, the conditions, the filter's change."""
    basis, eye = torch.zeros(FEATURES, PICTURE_INPUTS + CONDITIONS + FILTER_INPUTS), torch.eye(3)
    basis[3, 0] = 0.25
    basis[4:7, 1:4] = 24 * eye
    basis[4:7, 4:7], basis[7:10, 4:7] = -64 * eye, 64 * eye
    conditions = basis[-CONDITIONS:, PICTURE_INPUTS:-FILTER_INPUTS]
    conditions[:] = torch.diag(torch.tensor([5.0, 2, 5, 5, 2, 2]))
    # The four levels rise together, and their differences tell the kind of noise.
    conditions[1, [0, 2, 3]] = -5
    basis[3, PICTURE_INPUTS + 1] = -1
    basis[:3, -FILTER_INPUTS:] = 16 * eye
    return basis


def free_weights() -> Tensor:
    """[feature, channel]: zero for those of an adapter's weights that mark its model as conditioned."""
    free = torch.ones(FEATURES, HEAD_CHANNELS)
    free[:3, :MARKED_CHANNELS] = 0
    return free


def _start_block(block: Block) -> None:
    across, down = _offsets()
    for name, size in part_sizes(block.shape).items():
        values: Tensor = getattr(block, name).data
        if name in E4M3_PARTS:
            joins_the_trunk = name in ("wproj", "w3", "wup") or (name == "w2" and size[0] == 1)
            values.normal_(0, (0.3 if joins_the_trunk else 1) * size[-2] ** -0.5)
        elif name == "bias":
            values.copy_((3 - 1.5 * torch.hypot(across.float(), down.float())).clamp(min=-3))
        elif name == "adapter":
            # A checkpoint holds only the change from this start, so the number of draws must stay.
            drawn = torch.randn(9, size[1])[:PICTURE_INPUTS]
            values.copy_(useful_inputs()[:, :PICTURE_INPUTS] @ drawn * 0.5)
        else:
            values.fill_({"temperature": 2, "whead": 0, "blend_scale": 0.9375, "up_scale": 0.5}.get(name, 1))


def fresh_network(depths: Depths) -> Network:
    """It begins near the identity, with attention to each token's neighbours."""
    network = Network(depths)
    for block in network.blocks:
        _start_block(block)
    return network


def _runs(network: Network) -> list[list[Block]]:
    """The blocks, in runs that work at one level."""
    runs: list[list[Block]] = [[]]
    for block in network.blocks:
        if block.shape.up or block.shape.kind == "post":
            runs.append([])
        runs[-1].append(block)
        if block.shape.down or block.shape.kind == "pre":
            runs.append([])
    return runs


def deepened(network: Network, depths: Depths) -> Network:
    """The blocks that it adds begin as the identity."""
    pairs = list(zip(network.depths.stages, depths.stages, strict=False))
    if depths.is_full or len(depths.stages) != len(network.depths.stages) or any(a > b for a, b in pairs):
        raise ValueError("--depths can only add blocks to the stages of a shallow model")
    deeper = fresh_network(depths)
    for old, new in zip(_runs(network), _runs(deeper), strict=True):
        for block in new[len(old) :]:
            for name in ("wproj", "w3" if hasattr(block, "w3") else "w2"):
                block.get_parameter(name).data.zero_()
        for source, block in zip(old, new, strict=False):
            for name, values in source.named_parameters():
                (new[-1] if name == "wdown" else block).get_parameter(name).data.copy_(values)
    return deeper


def make_conditioned(network: Network) -> None:
    """What were its noise features count for nothing at first, and its controls stay at their defaults."""
    if not network.is_conditioned:
        adapter: Tensor = network.blocks[0].get_parameter("adapter").data
        adapter[3] += torch.tensor([0.0, 1, 1, -1, -1, 0]) @ adapter[-CONDITIONS:]
        adapter[:3], adapter[-CONDITIONS:], adapter[-1] = 0, 0, 2**-10


class Stacked(nn.Module):
    """All paths as one matrix, which is what Muon takes."""

    def __init__(self, paths: int) -> None:
        super().__init__()
        self.paths = paths

    def forward(self, matrix: Tensor) -> Tensor:
        return torch.unflatten(matrix, 0, (self.paths, -1))

    def right_inverse(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1)


class Scaled(nn.Module):
    def __init__(self, factor: Tensor | float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, values: Tensor) -> Tensor:
        return values * self.factor

    def right_inverse(self, values: Tensor) -> Tensor:
        return values / self.factor


class ByOffset(nn.Module):
    """A bias changes alike wherever a key lies the same way from its query, which learns faster."""

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.start, self.place = start.detach().clone(), offset_places()

    def forward(self, change: Tensor) -> Tensor:
        return self.start + 8 * change[:, self.place]

    def right_inverse(self, values: Tensor) -> Tensor:
        return torch.zeros(len(values), REACH * REACH)


class ByUsefulInput(nn.Module):
    """An adapter changes only for these inputs, each at a scale of about 1."""

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.start, self.basis = start.detach().clone(), useful_inputs()

    def forward(self, change: Tensor) -> Tensor:
        return self.start + self.basis @ change * free_weights()

    def right_inverse(self, values: Tensor) -> Tensor:
        return torch.zeros(self.basis.shape[1], values.shape[1])


def make_optimisers(network: Network, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the E4M3 matrices, and Adam for the rest. It changes the network's coordinates."""
    matrices, others = [], []
    for block in network.blocks:
        for name in part_sizes(block.shape):
            values = getattr(block, name)
            if name in ("w1", "w2"):
                register_parametrization(block, name, Stacked(len(values)))
            elif name == "bias":
                register_parametrization(block, name, ByOffset(values))
            elif name == "adapter":
                register_parametrization(block, name, ByUsefulInput(values))
            elif name == "temperature":
                register_parametrization(block, name, Scaled(TEMPERATURE_SCALE))
            elif name == "whead":
                register_parametrization(block, name, Scaled(torch.tensor(HEAD_SCALES)))
    for name, values in network.named_parameters():
        if E4M3_PARTS & set(name.split(".")):
            matrices.append(values)
        elif not name.endswith("blend_scale"):
            others.append(values)
    return [Muon(matrices, rate), torch.optim.Adam(others, rate, (0.9, 0.99))]
