"""Convolutions whose weights still learn, each by the quickest CPU kernel for its size."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from vlbench.ops import winograd
from vlbench.ops.convolution import is_plain_3x3, plain_convolutions


def quicken_convolutions(network: nn.Module) -> None:
    """For float32 on a CPU."""
    if not torch.backends.mkldnn.is_available():
        return
    for layer in plain_convolutions(network):
        if is_plain_3x3(layer):
            layer._conv_forward = _convolve_3x3
        elif layer.kernel_size == (1, 1):
            # It changes no result, and keeps one thread on oneDNN, which is twice as fast as MKL on AMD.
            layer.dilation = (2, 2)


def _convolve_3x3(features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    # The weights are transformed anew at each step, which takes this many tiles to pay for.
    enough_tiles = winograd.count_tiles(features) >= min(weight.shape[:2])
    if enough_tiles and winograd.gains(weight, *features.shape[2:]):
        return _Winograd.apply(features, weight, bias)
    return torch.conv2d(features, weight, bias, padding=1)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(features, weight)
        return winograd.WinogradConvolution(weight, bias)(features)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, weight = ctx.saved_tensors
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        of_features, of_weight, of_bias = ctx.needs_input_grad
        backwards = weight.flip(2, 3).transpose(0, 1)
        return (
            winograd.WinogradConvolution(backwards, None)(gradient) if of_features else None,
            winograd.weight_gradient(features, gradient) if of_weight else None,
            gradient.sum(dim=(0, 2, 3)) if of_bias else None,
        )
