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
    for layer in plain_convolutions(network):
        layer.forward = FrozenConvolution(layer, shapes)


def plain_convolutions(network: nn.Module) -> list[Any]:
    layers = (layer for layer in network.modules() if type(layer) is nn.Conv2d)
    return [layer for layer in layers if layer.padding_mode == "zeros" and not isinstance(layer.padding, str)]


def is_plain_3x3(layer: nn.Conv2d) -> bool:
    spacings = {layer.stride, layer.padding, layer.dilation}
    return layer.kernel_size == (3, 3) and spacings == {(1, 1)} and layer.groups == 1


class FrozenConvolution:
    def __init__(self, layer: Any, shapes: int) -> None:
        self._shapes = shapes
        # Not the layer itself: a cycle would hold its device's memory until the next collection.
        self._weight, self._bias = layer.weight.detach(), None if layer.bias is None else layer.bias.detach()
        self._geometry = {key: getattr(layer, key) for key in ("stride", "padding", "dilation", "groups")}
        on_cpu = self._weight.is_cpu and self._weight.dtype == torch.float32
        self._uses_onednn = on_cpu and torch.backends.mkldnn.is_available()
        self._is_plain_3x3 = is_plain_3x3(layer)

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
