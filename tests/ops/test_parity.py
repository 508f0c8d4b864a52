"""Every op, called through `mmcv.ops`, against what mmcv's own kernels gave."""

import numpy as np
import pytest
import torch

from tests.devices import each_device
from tests.ops import slim_detectors
from tests.ops.cases import CASES, RECORDED
from tests.ops.simulated_device import DEVICE, simulated_device

DIFFERENTIABLE = [name for name, case in CASES.items() if case.differentiable]
# Offsets of exactly zero sit on the kinks of bilinear interpolation.
SMOOTH = [name for name in DIFFERENTIABLE if name != "deform_conv_on_pixels"]


def assert_as_recorded(name, results):
    with np.load(RECORDED / "ops.npz") as recorded:
        assert len(results) == sum(key.startswith(f"{name}.") for key in recorded)
        for i, result in enumerate(results):
            expected = torch.from_numpy(recorded[f"{name}.{i}"])
            assert expected.any()
            torch.testing.assert_close(result, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", CASES)
def test_outputs_and_gradients_match_mmcv(mmcv_ops, name):
    assert_as_recorded(name, CASES[name].results(mmcv_ops, CASES[name].tensors()))


@pytest.mark.parametrize("name", CASES)
def test_accelerator_path_matches_mmcv_on_a_simulated_device(mmcv_ops, name):
    case = CASES[name]
    with simulated_device():
        tensors = case.tensors(DEVICE)
        assert all(output.device == DEVICE for output in case.outputs(mmcv_ops, tensors))
        results = case.results(mmcv_ops, tensors)
    assert_as_recorded(name, results)


def test_the_simulated_device_refuses_what_cuda_refuses():
    with simulated_device():
        remote = torch.ones(3).to(DEVICE)
        with pytest.raises(RuntimeError, match="two devices"):
            remote + torch.ones(3)
        with pytest.raises((RuntimeError, TypeError)):
            remote.numpy()


@pytest.mark.cuda
@pytest.mark.parametrize("name", CASES)
def test_cuda_matches_mmcv(mmcv_ops, name):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        assert_as_recorded(name, CASES[name].results(mmcv_ops, CASES[name].tensors("cuda")))


@pytest.mark.parametrize("name", SMOOTH)
def test_gradcheck(mmcv_ops, name):
    case = CASES[name]
    tensors = case.tensors(dtype=torch.float64)
    assert torch.autograd.gradcheck(lambda *x: case.call(mmcv_ops, *x), tensors, fast_mode=True)


@each_device
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", [name for name in CASES if name not in ("nms", "nms_rotated")])
def test_half_precision_under_autocast_costs_only_rounding(mmcv_ops, name, half, device):
    case = CASES[name]
    tensors = case.tensors(device, half)
    same_values = [
        t.detach().float().requires_grad_(t.requires_grad) if t.is_floating_point() else t for t in tensors
    ]
    with torch.autocast(device, half):
        results = case.results(mmcv_ops, tensors)
    for result, expected in zip(results, case.results(mmcv_ops, same_values), strict=True):
        tolerance = 2 * torch.finfo(half).eps * expected.abs().max().item() * expected.is_floating_point()
        torch.testing.assert_close(result.to(expected.dtype), expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.tensors()[0].ndim == 4])
def test_channels_last_changes_nothing(mmcv_ops, name):
    tensors = [t.to(memory_format=torch.channels_last) if t.ndim == 4 else t for t in CASES[name].tensors()]
    assert_as_recorded(name, CASES[name].results(mmcv_ops, tensors))


@pytest.mark.parametrize("name", slim_detectors.CONFIGS)
def test_detector_predicts_and_trains_as_on_mmcv(mmcv_ops, name):
    results = slim_detectors.results(name)
    with np.load(RECORDED / "detectors.npz") as recorded:
        expected = {key: torch.from_numpy(recorded[f"{name}.{key}"]) for key in results}
    assert len(expected["boxes"]) >= 10
    torch.testing.assert_close(results.pop("boxes"), expected.pop("boxes"), atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(results, expected, atol=1e-4, rtol=1e-4)
