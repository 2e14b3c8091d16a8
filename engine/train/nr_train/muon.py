"""Muon in float32. PyTorch's own works in bfloat16, which most processors have to emulate."""

import torch
from torch import Tensor

MOMENTUM = 0.95
# Nothing in the network normalises its trunk. With less decay, or a higher rate, it outgrows E4M3.
WEIGHT_DECAY = 0.1

# It gives an update the size of one of Adam's, so that both take the same rate.
UPDATE_RMS = 0.2


def orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x: Tensor = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[torch.nn.Parameter], rate: float) -> None:
        super().__init__(matrices, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            update = orthogonalised(matrix.grad.lerp(momentum, MOMENTUM).flatten(1))
            matrix.mul_(1 - group["lr"] * WEIGHT_DECAY)
            matrix.sub_(
                update.reshape(matrix.shape), alpha=group["lr"] * UPDATE_RMS * max(update.shape) ** 0.5
            )
