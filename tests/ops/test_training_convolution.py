import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from tests.devices import needs_onednn
from vlbench.ops import winograd
from vlbench.ops.training_convolution import quicken_convolutions

pytestmark = needs_onednn


@pytest.fixture(autouse=True)
def on_one_thread(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)


def quickened(layer):
    layer = copy.deepcopy(layer)
    quicken_convolutions(layer)
    return layer


def assert_near(found, expected):
    torch.testing.assert_close(found.double(), expected, atol=5e-5 * float(expected.abs().max()), rtol=0)


@settings(max_examples=40)
@given(st.integers(1, 3), st.integers(1, 70), st.integers(1, 70), st.sampled_from([5, 64, 70]))
def test_winograds_weight_gradient_is_autograds(images, height, width, channels):
    torch.manual_seed(height * width)
    features, slopes = (torch.randn(images, count, height, width) for count in (channels, channels + 2))
    weight = torch.zeros(channels + 2, channels, 3, 3, dtype=torch.float64, requires_grad=True)
    functional.conv2d(features.double(), weight, padding=1).backward(slopes.double())
    assert_near(winograd.weight_gradient(features, slopes), weight.grad)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("side", [7, 30])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias": False},
        {"kernel_size": 1},
        {"kernel_size": 1, "padding": 0, "stride": 2},
        {"stride": 2},
        {"dilation": 2},
        {"groups": 2},
        {"padding_mode": "reflect"},
    ],
    ids=str,
)
def test_results_and_gradients_are_unchanged(options, side, layout):
    torch.manual_seed(0)
    plain = nn.Conv2d(64, 72, **{"kernel_size": 3, "padding": 1, **options}).to(memory_format=layout)
    values, answers = torch.randn(2, 64, side, side + 3).to(memory_format=layout), []
    for layer in (quickened(plain), plain.double()):
        features = values.to(layer.weight.dtype, copy=True).requires_grad_()
        result = layer(features).mul_(2)  # Activations work in place.
        result.square().sum().backward()
        answers.append([result.detach(), features.grad, *(each.grad for each in layer.parameters())])
    for found, expected in zip(*answers, strict=True):
        assert_near(found, expected)


def test_only_large_maps_take_winograds_way():
    layer = quickened(nn.Conv2d(128, 128, 3, padding=1))
    kernels = [type(layer(torch.randn(2, 128, side, side)).grad_fn).__name__ for side in (16, 32)]
    assert ["Winograd" in name for name in kernels] == [False, True]


def test_each_step_uses_the_newest_weights():
    layer, features = quickened(nn.Conv2d(64, 64, 3, padding=1, bias=False)), torch.randn(2, 64, 32, 32)
    with torch.no_grad():
        before = layer(features)
        layer.weight.mul_(2)
        torch.testing.assert_close(layer(features), 2 * before)
