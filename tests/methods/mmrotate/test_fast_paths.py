"""The changes for speed, beside MMRotate's own code on the same weights."""

import copy

import numpy as np
import pytest
import torch

from tests.devices import each_device
from tests.methods.mmrotate.networks import CLASSES, blueprint, network, scene, step, with_quads
from vlbench.methods.vlrotate.network import VlrotateNetwork
from vlbench.methods.vlrotate.settings import VlrotateSettings


@pytest.fixture(autouse=True)
def without_tf32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.fixture
def stable_sort(monkeypatch):
    def sort(values, dim=-1, descending=False):
        return torch.sort(values, dim=dim, descending=descending, stable=True)

    monkeypatch.setattr(torch.Tensor, "sort", sort)


def with_vlrotate():
    text = np.random.default_rng(0).normal(size=(len(CLASSES), 32)).astype(np.float32)
    torch.manual_seed(0)
    detector = VlrotateNetwork(blueprint("retinanet"), text, VlrotateSettings())
    detector.initialise()
    return detector.train()


BUILDERS = {
    "slim": lambda: network("retinanet"),
    "paper": lambda: network("retinanet", slim=False),
    "vlrotate": with_vlrotate,
}


def shaken(detector):
    """A new ResNet's residual branches give zero, and its norms do nothing."""
    with torch.no_grad():
        for norm in (each for each in detector.modules() if isinstance(each, torch.nn.BatchNorm2d)):
            for values, low, high in (
                (norm.weight, 0.3, 0.7),
                (norm.bias, -0.1, 0.1),
                (norm.running_var, 0.8, 1.2),
            ):
                values.uniform_(low, high)
    return detector


def gradients(detector):
    return torch.cat([each.grad.flatten() for each in detector.parameters() if each.grad is not None])


def assert_same_step(fast, plain, views):
    assert step(fast, views) == pytest.approx(step(plain, views), rel=1e-4)
    assert (gradients(fast) - gradients(plain)).norm() < 1e-2 * gradients(plain).norm()


@each_device
@pytest.mark.parametrize("kind", BUILDERS)
def test_retinanets_batched_losses_are_its_heads(kind, device):
    plain = BUILDERS[kind]().to(device)
    fast = copy.deepcopy(plain)
    fast.prepare_for_gpu()
    first, twins = scene(0), scene(3)
    # Twins compete for their anchors, and a speck has none over the threshold.
    twins = with_quads(twins, [*twins.objects.quads, twins.objects.quads[0], [5, 5, 7, 5, 7, 6, 5, 6]])
    twins.objects.labels[-2] = 1
    for views in ([first, scene(1, 96, 128)], [twins, first], [with_quads(first, []), twins]):
        assert_same_step(fast, plain, views)


@each_device
@pytest.mark.parametrize("kind", BUILDERS)
@pytest.mark.parametrize(("passing", "most"), [(150, 2000), (2000, 30)])
@pytest.mark.parametrize("change", ["freeze_for_inference", "prepare_for_gpu"])
def test_a_changed_retinanet_detects_the_same(kind, device, passing, most, change):
    plain, images = (
        shaken(BUILDERS[kind]()).to(device).eval(),
        [scene(number, 150, 120).image for number in (0, 1)],
    )
    settings = plain.detector.bbox_head.test_cfg
    with torch.no_grad():
        plain.detector.bbox_head.retina_cls.weight.mul_(5)
        plain.detector.bbox_head.retina_reg.weight.mul_(5)
        settings.update(score_thr=0, nms_pre=100, nms={**settings.nms, "iou_threshold": 1.0})
        scores = plain.detect(images)[0].scores[: passing + 1]
        settings.update(score_thr=float(scores[-2:].mean()), max_per_img=most)
        settings.nms.iou_threshold = 0.1
        fast = copy.deepcopy(plain)
        getattr(fast, change)()
        for found, expected in zip(fast.detect(images), plain.detect(images), strict=True):
            assert 5 < len(found) == len(expected) <= most
            np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-3)
            gaps = abs(found.quads[:, None] - expected.quads).max(axis=2)
            assert (gaps + (found.labels[:, None] != expected.labels)).min(axis=1).max() < 0.05


@each_device
@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("most", [100, 2000])
def test_of_anchors_with_equal_scores_the_same_one_is_kept(most, batched, device, request):
    """VL-Rotate's alignment score is one for all the anchors of a place."""
    plain, images = with_vlrotate().to(device).eval(), [scene(0).image]
    plain.settings = VlrotateSettings(**{"lambda": 0})
    plain.detector.bbox_head.test_cfg.update(score_thr=0, nms_pre=most)
    fast = copy.deepcopy(plain)
    if batched:
        request.getfixturevalue("stable_sort")
        fast.prepare_for_gpu()
    else:
        fast.freeze_for_inference()
    with torch.no_grad():
        (found,), (expected,) = fast.detect(images), plain.detect(images)
    assert len(found) == len(expected) > 10
    assert abs(found.quads[:, None] - expected.quads).max(axis=2).min(axis=1).max() < 0.05


@pytest.mark.cuda
def test_retinanet_queues_its_detections_without_waiting():
    detector, images = network("retinanet").cuda().eval(), [scene(0).image]
    detector.detector.bbox_head.test_cfg.score_thr = 0
    detector.freeze_for_inference()
    with torch.no_grad():
        (expected,) = detector.detect(images)
        torch.cuda.set_sync_debug_mode("error")
        try:
            finish = detector.start_detecting(images)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    np.testing.assert_array_equal(finish()[0].scores, expected.scores)
