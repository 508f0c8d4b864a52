"""Hands norms, ReLUs and skip connections to the convolution before them, saving passes over the features."""

from functools import partial
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from vlbench.methods.mmrotate.stack import (
    BasicBlock,
    Bottleneck,
    ConvModule,
    efficient_conv_bn_eval_forward,
    fuse_conv_bn,
)
from vlbench.ops.convolution import freeze_convolutions

PYRAMID_LEVELS = 5


def fuse_layers(detector: Any) -> None:
    """For inference alone."""
    if type(detector.backbone).__name__ == "ResNet":
        fuse_conv_bn(detector.backbone)
        for block in detector.backbone.modules():
            if type(block) in (BasicBlock, Bottleneck):
                layers = [layer for layer in block.children() if type(layer) is nn.Conv2d]
                block.forward = partial(_residual_block, layers, block.downsample)
    for block in detector.modules():
        if type(block) is ConvModule and [*map(type, block.children())] == [nn.Conv2d, nn.ReLU]:
            block.forward = partial(block.conv, relu=True)
    for part in detector.children():
        freeze_convolutions(part, 1 if part in (detector.backbone, detector.neck) else PYRAMID_LEVELS)


def fold_fixed_norms(backbone: Any) -> None:
    """For training a ResNet whose norms keep their statistics. Their scales and shifts still learn."""
    if type(backbone).__name__ != "ResNet" or not backbone.norm_eval:
        return
    for block in backbone.modules():
        for layer, norm in pairwise(block.children()):
            if type(layer) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                # A hook is handed its layer. Holding it would be a cycle, which outlives the training.
                layer.forward = norm.forward = nn.Identity().forward  # type: ignore[method-assign]
                layer.register_forward_hook(partial(_convolve_and_normalise, norm))


def _convolve_and_normalise(norm: nn.Module, layer: nn.Module, inputs: Any, features: Tensor) -> Tensor:
    return efficient_conv_bn_eval_forward(norm, layer, features)


def _residual_block(layers: list[nn.Conv2d], downsample: nn.Module | None, inputs: Tensor) -> Tensor:
    """It may overwrite `inputs`. A stage's first block, whose inputs the neck reads too, downsamples."""
    features = inputs
    for layer in layers[:-1]:
        features = layer(features, relu=True)
    return layers[-1](features, relu=True, skip=inputs if downsample is None else downsample(inputs))
