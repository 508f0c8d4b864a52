"""Runs RetinaNet's box tower only where a class score passes the threshold, as no other box is decoded."""

import weakref
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

DENSE_FROM = 0.07
"""The share of a map from which gathering its windows is slower than convolving all of it."""
_ROUNDING = 1e-3


def use_sparse_boxes(head: Any) -> None:
    lowest_logit = float(torch.tensor(float(head.test_cfg.score_thr)).logit()) - _ROUNDING
    # A cycle would keep the head's packed weights long after its job.
    head.forward_single = partial(_forward_level, weakref.proxy(head), lowest_logit)


def _forward_level(head: Any, lowest_logit: float, features: Tensor) -> tuple[Tensor, Tensor]:
    class_features = features
    for block in head.cls_convs:
        class_features = block(class_features)
    logits = head.retina_cls(class_features)
    passed = logits.amax(dim=1) > lowest_logit
    if not passed.any():
        return logits, logits.new_zeros(len(logits), head.retina_reg.out_channels, *logits.shape[2:])
    for index, block in enumerate(head.reg_convs):
        # Each later layer reads one step further out, and a norm reads everything.
        if block.with_norm or _is_dense(needed := _grown(passed, len(head.reg_convs) - index)):
            features = block(features)
        else:
            features = block.activate(_convolve_at(block.conv, features, needed))
    last = head.retina_reg
    return logits, last(features) if _is_dense(passed) else _convolve_at(last, features, passed)


def _grown(mask: Tensor, steps: int) -> Tensor:
    return functional.max_pool2d(mask.float(), 2 * steps + 1, stride=1, padding=steps) > 0


def _is_dense(mask: Tensor) -> bool:
    return bool(mask.float().mean() >= DENSE_FROM)


def _convolve_at(layer: nn.Conv2d, features: Tensor, mask: Tensor) -> Tensor:
    """The 3 x 3 layer's output where the mask is set, and zero elsewhere."""
    padded = functional.pad(features.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
    windows = padded.unfold(1, 3, 1).unfold(2, 3, 1).movedim(3, -1)[mask]
    result = features.new_zeros(*mask.shape, layer.out_channels)
    result[mask] = functional.linear(windows.flatten(1), layer.weight.movedim(1, -1).flatten(1), layer.bias)
    return result.permute(0, 3, 1, 2)
