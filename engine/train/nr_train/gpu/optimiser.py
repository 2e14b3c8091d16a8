"""Muon and Adam for a whole network at once. A launch for each matrix would outlast the network itself."""

import torch
from torch import Tensor

from ..muon import MOMENTUM, UPDATE_RMS
from ..network import E4M3_PARTS, Network
from ..topology import HEAD_CHANNELS
from ..tuning import HEAD_SCALES, TEMPERATURE_SCALE, free_weights, offset_places, useful_inputs

WEIGHT_DECAY = 0.04
ALIGNMENT = 4  # floats
MOST_GRADIENT = 5
ADAM_BETAS = 0.9, 0.99

# A sparse matrix: the weights that it moves, the coordinates that move them, and by how much.
Terms = tuple[Tensor, Tensor, Tensor]


def _bias_terms(places: Tensor) -> list[Terms]:
    """A bias is a sum of three: for the way from query to key, which learns fastest; for that and the query's
    place in its 2x2 square, which pooling tells apart; and for the very pair, as a codec's blocks need."""
    token, head = torch.arange(places.shape[1])[:, None], torch.arange(len(places))[:, None, None]
    by_offset = offset_places() * len(places) + head
    by_corner = 4 * by_offset + token % 2 + token // 8 % 2 * 2
    kinds = [(by_offset, 4), (by_corner, 2), (places, 1)]
    return [(places, shared, torch.tensor(float(scale))) for shared, scale in kinds]


def _terms(part: str, places: Tensor) -> list[Terms]:
    """The coordinates in which Adam moves a part, as tuning.py has them. The tensors of a term broadcast."""
    if part == "bias":
        return _bias_terms(places)
    if part == "adapter":
        basis = useful_inputs()[..., None] * free_weights()[:, None]
        return [
            (places[:, None], torch.arange(basis.shape[1] * HEAD_CHANNELS).view(-1, HEAD_CHANNELS), basis)
        ]
    scale = {"temperature": TEMPERATURE_SCALE, "whead": HEAD_SCALES, "blend_scale": 0}.get(part, 1)
    return [(places, places, torch.tensor(scale, dtype=torch.float32))]


def _joined(terms: list[Terms]) -> list[Tensor]:
    """As one matrix, in which no two terms share a coordinate."""
    rows, count = [], 0
    for term in terms:
        places, shared, scales = (one.flatten() for one in torch.broadcast_tensors(*term))
        distinct, numbers = shared.unique(return_inverse=True)
        rows.append((places, count + numbers, scales))
        count += len(distinct)
    return [torch.cat(column) for column in zip(*rows, strict=True)]


def _padded(matrices: list[Tensor], filler: int) -> Tensor:
    """[matrix, short side, long side]. Rows and columns of zeros make no difference to Newton-Schulz."""
    lying = [one if len(one) <= one.shape[1] else one.T for one in matrices]
    stack = torch.full((len(lying), *(max(one.shape[axis] for one in lying) for axis in (0, 1))), filler)
    for room, one in zip(stack, lying, strict=True):
        room[: len(one), : one.shape[1]] = one
    return stack


def _orthogonalised(stack: Tensor) -> Tensor:
    """As in muon.py."""
    x: Tensor = stack / torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True).clamp(min=1e-12)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class FlatOptimiser:
    """It moves the network's parameters into one vector, and their gradients into another."""

    def __init__(self, network: Network) -> None:
        device = next(network.parameters()).device
        # The last element stays zero, and pads the matrices.
        size = sum(one.numel() + -one.numel() % ALIGNMENT for one in network.parameters()) + 1
        self.values, self.gradients = torch.zeros(size, device=device), torch.zeros(size, device=device)
        matrices, terms, step_sizes, first = [], [], torch.zeros(size), 0
        for name, one in network.named_parameters():
            part, span = name.rpartition(".")[2], slice(first, first + one.numel())
            one.data = self.values[span].view_as(one).copy_(one.data)
            one.grad = self.gradients[span].view_as(one)
            places = torch.arange(span.start, span.stop).view(one.shape)
            if part in E4M3_PARTS:
                matrices.append(places.flatten(0, -2))
                # Smaller steps for more inputs give wide blocks the same gain as narrow ones.
                inputs = one.shape[-2] / HEAD_CHANNELS
                step_sizes[span] = UPDATE_RMS * (max(matrices[-1].shape) / inputs) ** 0.5
            else:
                terms += _terms(part, places)
            first = span.stop + -span.stop % ALIGNMENT

        stack = _padded(matrices, size - 1)
        in_stack = torch.zeros(size, dtype=torch.long)
        in_stack[stack.flatten()] = torch.arange(stack.numel())
        self.stack, self.in_stack = stack.to(device), in_stack.to(device)
        self.step_sizes, self.decays = step_sizes.to(device), (WEIGHT_DECAY * (step_sizes > 0)).to(device)
        self.places, self.coordinates, self.scales = (one.to(device) for one in _joined(terms))
        self.momentum, self.steps = torch.zeros_like(self.values), torch.zeros((), device=device)
        self.mean, self.mean_square = torch.zeros(2, int(self.coordinates.max()) + 1, device=device)

    @property
    def state(self) -> list[Tensor]:
        return [self.values, self.momentum, self.mean, self.mean_square, self.steps]

    def _muon(self, rate: Tensor) -> None:
        self.momentum.lerp_(self.gradients, 1 - MOMENTUM)
        update = _orthogonalised(self.gradients.lerp(self.momentum, MOMENTUM)[self.stack])
        self.values -= rate * (update.flatten()[self.in_stack] * self.step_sizes + self.values * self.decays)

    def _adam(self, rate: Tensor) -> None:
        gradients = torch.zeros_like(self.mean)
        gradients.index_add_(0, self.coordinates, self.gradients[self.places] * self.scales)
        self.steps += 1
        self.mean.lerp_(gradients, 1 - ADAM_BETAS[0])
        self.mean_square.lerp_(gradients.square(), 1 - ADAM_BETAS[1])
        filled = [1 - beta**self.steps for beta in ADAM_BETAS]
        update = self.mean * (-rate / filled[0]) / ((self.mean_square / filled[1]).sqrt() + 1e-10)
        self.values.index_add_(0, self.places, update[self.coordinates] * self.scales)

    def step(self, rates: Tensor) -> None:
        """Takes Muon's rate and Adam's, and clears the gradients. One that is not finite counts as zero."""
        self.gradients.nan_to_num_(0, 0, 0)
        self.gradients *= (MOST_GRADIENT / self.gradients.norm()).clamp(max=1)
        self._muon(rates[0])
        self._adam(rates[1])
        self.gradients.zero_()
