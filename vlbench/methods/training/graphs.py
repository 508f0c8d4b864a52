"""Trains part of a network by replaying a CUDA graph: its kernels take longer to launch than to run."""

import gc
from typing import Any

import torch
from torch import Tensor, nn

STEADY_STEPS = 3
"""The steps in a row that must have one shape for it to be recorded. Other shapes run as usual."""
MOST_VALUES = 3 * 4 * 800 * 800
"""A larger batch keeps the GPU busy by itself, and may need the memory that a graph would hold."""


class Replayed:
    """Layers whose work depends on nothing but the shape of their one input."""

    def __init__(self, *layers: nn.Module) -> None:
        self._layers = nn.Sequential(*layers)
        self._recorded: Any = None
        self._shape, self._steps = torch.Size(), 0
        self._is_free = True

    def __call__(self, inputs: Tensor) -> Any:
        trains = torch.is_grad_enabled() and self._layers[0].training
        if not (trains and self._is_free and inputs.numel() <= MOST_VALUES):
            return self._layers(inputs)
        self._is_free = False
        if self._recorded is None:
            self._shape, self._steps = inputs.shape, 1 + self._steps * (inputs.shape == self._shape)
            if self._steps == STEADY_STEPS:
                self._record(inputs)
        return (self._recorded if self._recorded and inputs.shape == self._shape else self._layers)(inputs)

    def after_step(self) -> None:
        """A replay overwrites the last one's activations, so there is one to a step."""
        self._is_free = True

    def _record(self, inputs: Tensor) -> None:
        gc.collect()  # An earlier graph, or an earlier step's autograd nodes, would spoil the recording.
        # The rehearsals would otherwise count towards batch norm's statistics.
        buffers = [(buffer, buffer.clone()) for buffer in self._layers.buffers()]
        self._recorded = torch.cuda.make_graphed_callables(
            nn.Sequential(*self._layers), (inputs.clone(),), num_warmup_iters=1, allow_unused_input=True
        )
        for buffer, before in buffers:
            buffer.copy_(before)
