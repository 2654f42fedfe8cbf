"""Gradient descent for a small network on a CPU."""

from copy import deepcopy

import torch
from torch import Tensor, nn

MOMENTUM = 0.92
WEIGHT_DECAY = 0.05
WARM_UP = 50  # steps
DECAY_SHARE = 0.6  # The rate falls to zero over this last share of the steps.
AVERAGE_EVERY = 4  # steps
AVERAGE_DECAY = 0.97


class Learner:
    """Trains a network, and keeps a running average of its weights.

    Matrices take orthogonalized steps (Jordan et al., Muon, 2024), and the other weights AdamW's.
    torch's own Muon takes no convolutions and works in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(
        self,
        network: nn.Module,
        weight_decay: float = WEIGHT_DECAY,
        average_decay: float = AVERAGE_DECAY,
    ) -> None:
        """An `average_decay` of 1 averages over most of the run."""
        self.weight_decay, self.average_decay = weight_decay, average_decay
        self.network = network.to(memory_format=torch.channels_last).train()
        self.average = deepcopy(network).eval()
        weights = [each for each in network.parameters() if each.requires_grad]
        self.matrices = [each for each in weights if _is_matrix(each)]
        self.velocities = [torch.zeros_like(each) for each in self.matrices]
        self.adam = torch.optim.AdamW(
            [each for each in weights if not _is_matrix(each)],
            betas=(0.9, 0.98),
            weight_decay=0.01,
            fused=True,
        )
        self.steps = 0

    def step(self, rate: float) -> None:
        """Use up the gradients of a backward pass."""
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        with torch.no_grad():
            for matrix, velocity in zip(self.matrices, self.velocities, strict=True):
                velocity.lerp_(matrix.grad, 1 - MOMENTUM)
                direction = _orthogonalize(matrix.grad.lerp(velocity, MOMENTUM).flatten(1))
                matrix.mul_(1 - rate * self.weight_decay)
                matrix.sub_(
                    direction.reshape(matrix.shape), alpha=rate * 0.2 * max(direction.shape) ** 0.5
                )
        self.network.zero_grad()
        if self.steps % AVERAGE_EVERY == 0:
            self._update_average()
        self.steps += 1

    def _update_average(self) -> None:
        share = max(1 - self.average_decay, 10 / (10 + self.steps))
        latest = self.network.state_dict()
        for name, mean in self.average.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(latest[name], share)


def schedule(step: int, steps: int) -> float:
    """The share of the full learning rate to use at this step."""
    return min(1, (step + 1) / min(WARM_UP, steps / 5), (steps - step) / (DECAY_SHARE * steps))


def _is_matrix(weight: Tensor) -> bool:
    return weight.ndim > 1 and min(weight.shape[:2]) >= 16


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1, by Newton-Schulz iteration with Muon's coefficients."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
