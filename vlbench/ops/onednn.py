"""Convolutions with fixed weights on a CPU, through the oneDNN that torch ships.

torch's own rearrange the weights at every call, and give 1 x 1 layers to a BLAS that is half as fast on AMD.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

import torch
from torch import Tensor


class PackedConvolution:
    """It keeps the weights arranged for its latest `shapes` shapes of input. Results are channels-last."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None = None,
        padding: Sequence[int] = (0, 0),
        stride: Sequence[int] = (1, 1),
        dilation: Sequence[int] = (1, 1),
        groups: int = 1,
        shapes: int = 1,
    ) -> None:
        self._bias, self._geometry = bias, (padding, stride, dilation, groups)
        pack = partial(torch.ops.mkldnn._reorder_convolution_weight, weight, *self._geometry)
        self._packed = lru_cache(shapes)(pack)

    def __call__(self, features: Tensor, relu: bool = False, skip: Tensor | None = None) -> Tensor:
        """`skip` is added before the ReLU, and may be overwritten."""
        ops = torch.ops.mkldnn
        given = (features, self._packed(features.shape), self._bias, *self._geometry)
        if skip is None:
            return ops._convolution_pointwise.default(*given, "relu" if relu else "none", [], "")
        return ops._convolution_pointwise_.binary(skip, *given, "add", None, "relu" if relu else None, [], "")
