"""3 x 3 convolutions on a CPU, by Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, CVPR 2016).

It takes a quarter of the multiplications. torch's own CPU kernels are direct, and cuDNN needs no help.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vlbench.geometry.jit import inlined, kernel
from vlbench.ops.onednn import PackedConvolution

TILE, WINDOW = 4, 6
POINTS = WINDOW**2
TILES_PER_PASS = 160
"""Enough to use each transformed weight often, and few enough for the inputs to stay in cache."""
FEWEST_TILES = 9
FEWEST_CHANNELS = 24
"""Of `inputs * outputs / (inputs + outputs)`, for each of torch's threads: the transforms use only one."""

_LANES = 64
"""Channels transformed at a time, in a scratch array whose strides the compiler then knows."""
_ROW = WINDOW * _LANES
_TWO, _FOUR, _FIVE, _EIGHT = np.float32(2), np.float32(4), np.float32(5), np.float32(8)
# Interpolation at 0, 1, -1, 2, -2 and infinity, for one axis.
_KERNEL = torch.tensor([[6.0, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_KERNELS = torch.kron(_KERNEL, _KERNEL)


def gains(weight: Tensor, height: int, width: int) -> bool:
    outputs, inputs = weight.shape[:2]
    # From VL-Rotate's 1,024 channels, the direct kernel takes as long for a few outputs as for 64.
    outputs = max(outputs, 64) if inputs >= 1024 else outputs
    wide = inputs * outputs >= FEWEST_CHANNELS * torch.get_num_threads() * (inputs + outputs)
    return wide and height * width >= FEWEST_TILES * TILE**2


class WinogradConvolution:
    """With stride 1 and padding 1. Results are channels-last."""

    def __init__(self, weight: Tensor, bias: Tensor | None, shapes: int = 1) -> None:
        outputs, inputs = weight.shape[:2]
        transformed = _KERNELS @ weight.permute(2, 3, 0, 1).reshape(9, -1)
        self._multiply = PackedConvolution(transformed.view(-1, inputs, 1, 1), groups=POINTS, shapes=shapes)
        self._bias = np.zeros(outputs, np.float32) if bias is None else bias.numpy()

    def __call__(self, features: Tensor, relu: bool = False, skip: Tensor | None = None) -> Tensor:
        """`skip` is added before the ReLU, and may be overwritten."""
        images, inputs, height, width = features.shape
        if skip is None:
            shape = (images, len(self._bias), height, width)
            result = torch.empty(shape, dtype=features.dtype, memory_format=torch.channels_last)
        else:
            result = skip.contiguous(memory_format=torch.channels_last)
        source, target, total = _pixels(features), _pixels(result), count_tiles(features)
        step = -(-total // -(-total // TILES_PER_PASS))
        # The last pass multiplies some stale tiles too, so that all passes have one shape.
        tiles = features.new_empty(1, 1, step, POINTS * inputs)
        for first in range(0, total, step):
            _transform_inputs(source, first, tiles.numpy()[0, 0, : total - first], False)
            products = self._multiply(tiles.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).contiguous()
            fresh = products.numpy()[0, 0, : total - first]
            _transform_outputs(fresh, first, self._bias, relu, skip is not None, target)
        return result


def weight_gradient(features: Tensor, gradient: Tensor) -> Tensor:
    """Of the convolution of `features` whose result has this `gradient`."""
    inputs, outputs, total = features.shape[1], gradient.shape[1], count_tiles(features)
    source, slopes = _pixels(features), _pixels(gradient)
    windows, tiles = (features.new_empty(TILES_PER_PASS, POINTS * width) for width in (inputs, outputs))
    summed = features.new_zeros(POINTS, outputs, inputs)
    for first in range(0, total, TILES_PER_PASS):
        windows, tiles = windows[: total - first], tiles[: total - first]
        _transform_inputs(source, first, windows.numpy(), False)
        _transform_inputs(slopes, first, tiles.numpy(), True)
        summed.baddbmm_(
            tiles.view(-1, POINTS, outputs).permute(1, 2, 0), windows.view(-1, POINTS, inputs).transpose(0, 1)
        )
    return (_KERNELS.T @ summed.flatten(1)).view(3, 3, outputs, inputs).permute(2, 3, 0, 1)


def count_tiles(features: Tensor) -> int:
    images, _, height, width = features.shape
    return images * -(-height // TILE) * -(-width // TILE)


def _pixels(features: Tensor) -> NDArray:
    return features.permute(0, 2, 3, 1).contiguous().numpy()


@inlined
def _corner(tile: int, height: int, width: int) -> tuple[int, int, int]:
    """A tile's image, top and left."""
    rows, columns = -(-height // TILE), -(-width // TILE)
    return tile // (rows * columns), tile // columns % rows * TILE, tile % columns * TILE


@inlined
def _copy(source: NDArray, start: int, target: NDArray, to: int, count: int) -> None:
    # Unsigned indices need no test for wrapping, which would stop the loop from vectorising.
    for lane in range(count):
        target[np.uint64(to + lane)] = source[np.uint64(start + lane)]


@inlined
def _six(values: NDArray, at: int, step: int) -> tuple[np.float32, ...]:
    first, second, third = values[at], values[at + step], values[at + 2 * step]
    return first, second, third, values[at + 3 * step], values[at + 4 * step], values[at + 5 * step]


@inlined
def _to_points(values: NDArray, at: int, step: int) -> None:
    a, b, c, d, e, f = _six(values, at, step)
    values[at] = _FOUR * a - _FIVE * c + e
    values[at + step] = (d + e) - _FOUR * (b + c)
    values[at + 2 * step] = (e - d) + _FOUR * (b - c)
    values[at + 3 * step] = (e - c) + _TWO * (d - b)
    values[at + 4 * step] = (e - c) - _TWO * (d - b)
    values[at + 5 * step] = _FOUR * b - _FIVE * d + f


@inlined
def _from_points(values: NDArray, at: int, step: int) -> None:
    a, b, c, d, e, f = _six(values, at, step)
    values[at] = a + (b + c) + (d + e)
    values[at + step] = (b - c) + _TWO * (d - e)
    values[at + 2 * step] = (b + c) + _FOUR * (d + e)
    values[at + 3 * step] = (b - c) + _EIGHT * (d - e) + f


@inlined
def _back_to_points(values: NDArray, at: int, step: int) -> None:
    """The transpose of `_from_points`, on the middle four values."""
    _, a, b, c, d, _ = _six(values, at, step)
    values[at] = a
    values[at + step] = (a + c) + (b + d)
    values[at + 2 * step] = (a + c) - (b + d)
    values[at + 3 * step] = (a + _FOUR * c) + (_TWO * b + _EIGHT * d)
    values[at + 4 * step] = (a + _FOUR * c) - (_TWO * b + _EIGHT * d)
    values[at + 5 * step] = d


@kernel
def _transform_inputs(images: NDArray, first: int, tiles: NDArray, are_gradients: bool) -> None:
    _, height, width, channels = images.shape
    source, window = images.reshape(-1), np.zeros(POINTS * _LANES, np.float32)
    for index, target in enumerate(tiles):
        image, top, left = _corner(first + index, height, width)
        for channel in range(0, channels, _LANES):
            count = min(_LANES, channels - channel)
            for point in range(POINTS):
                y, x = top - 1 + point // WINDOW, left - 1 + point % WINDOW
                if 0 <= y < height and 0 <= x < width:
                    start = ((image * height + y) * width + x) * channels + channel
                    _copy(source, start, window, point * _LANES, count)
                else:
                    window[point * _LANES : (point + 1) * _LANES] = 0
            for lane in range(_ROW):
                if are_gradients:
                    _back_to_points(window, lane, _ROW)
                else:
                    _to_points(window, lane, _ROW)
            for row in range(WINDOW):
                for lane in range(_LANES):
                    if are_gradients:
                        _back_to_points(window, row * _ROW + lane, _LANES)
                    else:
                        _to_points(window, row * _ROW + lane, _LANES)
            for point in range(POINTS):
                _copy(window, point * _LANES, target, point * channels + channel, count)


@kernel
def _transform_outputs(
    tiles: NDArray, first: int, bias: NDArray, relu: bool, adds: bool, images: NDArray
) -> None:
    _, height, width, channels = images.shape
    target, window = images.reshape(-1), np.zeros(POINTS * _LANES, np.float32)
    lowest = np.float32(0 if relu else -np.inf)
    for index, source in enumerate(tiles):
        image, top, left = _corner(first + index, height, width)
        for channel in range(0, channels, _LANES):
            count = min(_LANES, channels - channel)
            for point in range(POINTS):
                _copy(source, point * channels + channel, window, point * _LANES, count)
            for lane in range(_ROW):
                _from_points(window, lane, _ROW)
            for row in range(min(TILE, height - top)):
                for lane in range(_LANES):
                    _from_points(window, row * _ROW + lane, _LANES)
                for column in range(min(TILE, width - left)):
                    start = ((image * height + top + row) * width + left + column) * channels + channel
                    for lane in range(count):
                        at = np.uint64(start + lane)
                        value = window[row * _ROW + column * _LANES + lane] + bias[np.uint64(channel + lane)]
                        value = value + target[at] if adds else value
                        target[at] = lowest if value < lowest else value
