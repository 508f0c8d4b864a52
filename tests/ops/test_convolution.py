import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from tests.devices import each_device, needs_onednn
from vlbench.ops import winograd
from vlbench.ops.convolution import freeze_convolutions


def frozen(layer):
    layer = copy.deepcopy(layer)
    freeze_convolutions(layer)
    return layer


@needs_onednn
@settings(max_examples=40)
@given(st.integers(1, 3), st.integers(1, 70), st.integers(1, 70), st.sampled_from([5, 64, 70]), st.data())
def test_winograd_equals_a_direct_convolution(images, height, width, channels, data):
    torch.manual_seed(height * width)
    biased, relu, skips = (data.draw(st.booleans()) for _ in range(3))
    features, weight = torch.randn(images, channels, height, width), torch.randn(channels + 2, channels, 3, 3)
    bias = torch.randn(channels + 2) if biased else None
    expected = functional.conv2d(features, weight, bias, padding=1)
    tolerance, skip = 3e-5 * float(expected.abs().max()), torch.randn_like(expected) if skips else None
    expected = expected + skip if skips else expected
    found = winograd.WinogradConvolution(weight, bias)(features, relu, skip)
    torch.testing.assert_close(found, expected.relu() if relu else expected, atol=tolerance, rtol=0)


@each_device
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(
    "options",
    [{}, {"kernel_size": 1}, {"stride": 2}, {"padding": 0}, {"dilation": 2}, {"groups": 2}, {"bias": False}],
    ids=str,
)
def test_a_frozen_layer_gives_the_same_answers(device, layout, options):
    torch.manual_seed(0)
    plain = nn.Conv2d(64, 72, **{"kernel_size": 3, "padding": 1, **options}).to(device, memory_format=layout)
    fast, tolerance = frozen(plain), {"atol": 1e-4 if device == "cpu" else 5e-3, "rtol": 0}
    for side in (30, 7, 30):
        features = torch.randn(2, 64, side, side + 3).to(device, memory_format=layout)
        expected = plain(features).detach()
        skip = torch.randn_like(expected)
        torch.testing.assert_close(fast(features), expected, **tolerance)
        torch.testing.assert_close(fast(features, relu=True), expected.relu(), **tolerance)
        torch.testing.assert_close(fast(features, skip=skip.clone()), expected + skip, **tolerance)
        torch.testing.assert_close(fast(features, True, skip.clone()), (expected + skip).relu(), **tolerance)


@pytest.mark.parametrize("options", [{"padding": 1, "padding_mode": "reflect"}, {"padding": "same"}])
def test_other_paddings_are_kept(options):
    plain, features = nn.Conv2d(64, 64, 3, **options), torch.randn(1, 64, 20, 20)
    assert torch.equal(frozen(plain)(features), plain(features))


def test_gradients_still_reach_the_input():
    plain, features = nn.Conv2d(64, 64, 3, padding=1), torch.randn(1, 64, 20, 20, requires_grad=True)
    found, expected = frozen(plain)(features, relu=True), plain(features).relu()
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), features) for each in (found, expected)))


@needs_onednn
@pytest.mark.parametrize(("threads", "expected"), [(1, [32]), (8, [])])
def test_large_maps_take_winograds_way_on_few_threads(threads, expected, monkeypatch):
    sides, real = [], winograd._transform_inputs
    monkeypatch.setattr(winograd, "_transform_inputs", lambda *a: sides.append(a[0].shape[1]) or real(*a))
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    layer = frozen(nn.Conv2d(128, 128, 3, padding=1))
    for side in (5, 32):
        layer(torch.randn(1, 128, side, side))
    assert sides == expected
