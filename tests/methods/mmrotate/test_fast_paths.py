"""The changes for speed, beside MMRotate's own code on the same weights."""

import copy
import gc
import weakref

import numpy as np
import pytest
import torch

import vlbench
from tests.devices import each_device, needs_onednn
from tests.methods.mmrotate.networks import CLASSES, blueprint, network, scene, step, with_quads
from vlbench.data.synthetic import write_scenes
from vlbench.methods.mmrotate.detectors import DETECTORS
from vlbench.methods.training.loop import seed_backends
from vlbench.methods.vlrotate.network import VlrotateNetwork
from vlbench.methods.vlrotate.settings import VlrotateSettings
from vlbench.ops import winograd
from vlbench.runner import provenance


@pytest.fixture(autouse=True)
def without_tf32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.fixture
def stable_sort(monkeypatch):
    def sort(values, dim=-1, descending=False):
        return torch.sort(values, dim=dim, descending=descending, stable=True)

    monkeypatch.setattr(torch.Tensor, "sort", sort)


def with_vlrotate(slim=True):
    text = np.random.default_rng(0).normal(size=(len(CLASSES), 32)).astype(np.float32)
    torch.manual_seed(0)
    detector = VlrotateNetwork(blueprint("retinanet", slim), text, VlrotateSettings())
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


def as_if_pretrained(detector):
    backbone = detector.detector.backbone
    if type(backbone).__name__ == "ResNet":
        backbone.frozen_stages, backbone.norm_eval = 1, True
    return shaken(detector).train()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name == "retinanet" else pytest.mark.full)
        for name in [*DETECTORS, "vlrotate"]
    ],
)
def test_a_full_size_detector_takes_the_same_step_on_a_cpu(name, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    steps = []
    for prepared in (False, True):
        built = with_vlrotate(slim=False) if name == "vlrotate" else network(name, slim=False)
        detector = as_if_pretrained(built)
        if prepared:
            detector.prepare_for_training()
        seed_backends(0, 1)
        terms = detector.losses([scene(0, 192, 192), scene(1)], progress=0.9)
        # Rounding reorders a second stage's proposals, and so changes which are sampled.
        terms = {key: term for key, term in terms.items() if "rpn" in key} or terms
        sum(terms.values()).backward()
        steps.append((terms, [each.grad for each in detector.parameters() if each.grad is not None]))
    (expected_terms, expected), (terms, found) = steps
    torch.testing.assert_close(terms, expected_terms, rtol=1e-3, atol=0)
    floor = 1e-5 * gradients(detector).norm()
    for one, other in zip(found, expected, strict=True):
        assert (one - other).norm() < 0.02 * other.norm() + floor


@needs_onednn
def test_a_run_trains_by_the_quick_kernels(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "best_device", lambda: "cpu")
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    calls, real = [], winograd.weight_gradient
    monkeypatch.setattr(winograd, "weight_gradient", lambda *a: calls.append(1) or real(*a))
    write_scenes(tmp_path / "scenes", 2, 1, 1, size=128, seed=0)
    vlbench.prepare(tmp_path / "work", "scenes", tmp_path / "scenes")
    settings = {"steps": 1, "image_size": 128, "conditions": "clean", "pretrained": False}
    vlbench.run(vlbench.Request(["retinanet"], dataset="scenes", settings=settings), tmp_path / "work")
    assert calls


@pytest.mark.parametrize("change", ["prepare_for_training", "freeze_for_inference"])
def test_a_changed_network_is_freed_without_a_collection(change):
    detector = as_if_pretrained(network("retinanet", slim=False))
    getattr(detector, change)()
    weights = [weakref.ref(each) for each in detector.parameters()]
    gc.disable()
    try:
        del detector
        assert not any(weight() is not None for weight in weights)
    finally:
        gc.enable()


@pytest.mark.parametrize("fixed", [False, True])
def test_only_norms_with_fixed_statistics_are_folded(fixed, monkeypatch):
    detector, calls, real = network("retinanet", slim=False), [], torch.nn.functional.batch_norm
    monkeypatch.setattr(torch.nn.functional, "batch_norm", lambda *a, **k: calls.append(1) or real(*a, **k))
    (as_if_pretrained(detector) if fixed else detector).prepare_for_training()
    detector.losses([scene(0)], progress=0)
    assert len(calls) == (0 if fixed else 53)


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
