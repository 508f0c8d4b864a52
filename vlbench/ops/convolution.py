"""Convolutions whose weights no longer change, each by the quickest kernel for its device and size."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from vlbench.ops import winograd
from vlbench.ops.onednn import PackedConvolution


def freeze_convolutions(network: nn.Module, shapes: int = 1) -> None:
    """Its plain 2-D convolutions then also take `FrozenConvolution`'s arguments.

    `shapes` is how many sizes of map each meets in a pass. On a CPU each size takes a copy of the weights.
    """
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.padding_mode == "zeros" and not isinstance(layer.padding, str):
            layer.forward = FrozenConvolution(layer, shapes)  # type: ignore[method-assign, assignment]


class FrozenConvolution:
    def __init__(self, layer: Any, shapes: int) -> None:
        self._shapes = shapes
        # Not the layer itself: a cycle would hold its device's memory until the next collection.
        self._weight, self._bias = layer.weight.detach(), None if layer.bias is None else layer.bias.detach()
        self._geometry = {key: getattr(layer, key) for key in ("stride", "padding", "dilation", "groups")}
        on_cpu = self._weight.is_cpu and self._weight.dtype == torch.float32
        self._uses_onednn = on_cpu and torch.backends.mkldnn.is_available()
        self._is_plain_3x3 = (layer.kernel_size, *self._geometry.values()) == ((3, 3), *[(1, 1)] * 3, 1)

    def __call__(self, features: Tensor, relu: bool = False, skip: Tensor | None = None) -> Tensor:
        """`skip` is added before the ReLU, and may be overwritten."""
        # The quick kernels have no gradients, which Grad-CAM needs.
        if self._uses_onednn and features.dim() == 4 and features.numel() and not features.requires_grad:
            gains = self._is_plain_3x3 and winograd.gains(self._weight, *features.shape[2:])
            return (self._winograd if gains else self._direct)(features, relu, skip)
        result = torch.conv2d(features, self._weight, self._bias, **self._geometry)
        result = result if skip is None else result.add_(skip)
        return result.relu_() if relu else result

    @cached_property
    def _direct(self) -> PackedConvolution:
        return PackedConvolution(self._weight, self._bias, **self._geometry, shapes=self._shapes)

    @cached_property
    def _winograd(self) -> winograd.WinogradConvolution:
        return winograd.WinogradConvolution(self._weight, self._bias, self._shapes)
