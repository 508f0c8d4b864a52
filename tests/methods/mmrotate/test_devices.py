"""Whole networks on a simulated second device, which refuses what a GPU would."""

import numpy as np
import pytest
import torch

from tests.methods.mmrotate.networks import CLASSES, blueprint, network, scene
from tests.ops.simulated_device import DEVICE, simulated_device
from vlbench.methods.mmrotate.detectors import DETECTORS
from vlbench.methods.vlrotate.catalogue import BASES
from vlbench.methods.vlrotate.network import VlrotateNetwork
from vlbench.methods.vlrotate.settings import VlrotateSettings

QUICK = ("retinanet", "oriented-rcnn", "sasm")


class ByType(type):
    def __instancecheck__(cls, tensor):
        return tensor.dtype == torch.bool


class Mask(metaclass=ByType):
    pass


@pytest.fixture(autouse=True)
def any_index(monkeypatch):
    """mmengine admits only the CPU's and CUDA's tensors as indices."""
    monkeypatch.setattr("mmengine.structures.instance_data.IndexType", object | torch.Tensor)
    monkeypatch.setattr("mmengine.structures.instance_data.BoolTypeTensor", Mask | torch.BoolTensor)


def tiered(names):
    return [pytest.param(name, marks=() if name in QUICK else pytest.mark.full) for name in names]


def train_and_detect(detector):
    test_cfg, view = detector.detector.test_cfg, scene(0, 96, 128)
    test_cfg.get("rcnn", test_cfg).update(score_thr=0, nms_pre=20)
    with simulated_device():
        detector.to(DEVICE).train().prepare_for_training()
        terms = detector.losses([view], progress=0.9)
        torch.stack(list(terms.values())).sum().backward()
        detector.eval().freeze_for_inference()
        with torch.no_grad():
            return detector.detect([view.image])[0]


def with_vlrotate(base):
    text = np.random.default_rng(0).normal(size=(len(CLASSES), 32)).astype(np.float32)
    detector = VlrotateNetwork(blueprint(base), text, VlrotateSettings())
    detector.initialise()
    return detector


@pytest.mark.parametrize("name", tiered(DETECTORS))
def test_a_detector_mixes_no_devices(name):
    assert len(train_and_detect(network(name)))


@pytest.mark.parametrize("base", tiered(BASES))
def test_vlrotate_mixes_no_devices(base):
    assert len(train_and_detect(with_vlrotate(base)))


def test_a_tensor_left_on_the_host_is_caught():
    detector = with_vlrotate("retinanet")
    detector.text = detector._buffers.pop("text")
    with pytest.raises(RuntimeError, match="two devices"):
        train_and_detect(detector)
