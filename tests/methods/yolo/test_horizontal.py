from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.devices import each_device
from tests.methods.yolo.networks import blueprint, network, rectangle_view
from vlbench.methods.yolo.classifier import sigmoid_loss
from vlbench.methods.yolo.horizontal import sample_cells
from vlbench.methods.yolo.network import YoloNetwork

EVERY_CELL = 10_000


def lively(device="cpu"):
    """A frozen network whose norms have seen the image. Until then its features are nearly constant."""
    detector, view = network(oriented=False).to(device).requires_grad_(False), rectangle_view(90, 150, 30)
    for layer in detector.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    detector.detector(detector.inputs([view.image]))
    detector.eval().freeze_for_inference()
    return detector, view


def own_logits(detector, features):
    """The first stage's last class layers, applied to features that end in a one-hot level."""
    layers = [branch[-1] for branch in detector.head.cv3]
    logits = torch.stack([features[:, :-3] @ layer.weight.flatten(1).T + layer.bias for layer in layers], 1)
    return logits[features[:, -3:].bool()]


@each_device
def test_candidates_are_the_cells_that_ultralytics_decodes(device):
    detector, view = lively(device)
    (found,), (boxes, scores, _) = detector.candidates([view.image]), detector.decode([view.image])
    torch.testing.assert_close(own_logits(detector, found.features[0]), scores[0].logit(), atol=0.02, rtol=0)
    centres, sides = boxes[0].cpu().numpy().reshape(-1, 2, 2).transpose(1, 0, 2)
    np.testing.assert_allclose(found.quads[:, :2], (centres - sides / 2).clip(0, (150, 90)), atol=1e-2)
    np.testing.assert_allclose(found.quads[:, 4:6], (centres + sides / 2).clip(0, (150, 90)), atol=1e-2)


@each_device
def test_over_all_cells_the_second_stage_has_ultralytics_class_loss(device):
    detector, view = lively(device)
    (cells,) = detector.training_regions(view, EVERY_CELL, np.random.default_rng(0))
    assert set(cells.labels.tolist()) == {0, 2}
    theirs = YoloNetwork.losses(detector, [view], 0.0)["loss_cls"] / detector.detector.args.cls
    ours = sigmoid_loss(own_logits(detector, cells.features), cells)
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-4 if device == "cpu" else 1e-2)


def test_sampled_cells_estimate_the_sum_over_all_cells():
    rng = np.random.default_rng(0)
    targets, scores = np.zeros(2000, np.float32), (rng.random(2000) ** 30).astype(np.float32)
    targets[:300] = 0.8
    losses = 0.01 + scores + targets
    draws = [sample_cells(targets, scores, 64, rng) for _ in range(300)]
    assert {len(set(rows)) for rows, _ in draws} == {64}
    assert np.mean([losses[rows] @ weights for rows, weights in draws]) == pytest.approx(
        losses.sum(), rel=0.02
    )
    assert np.mean([(rows < 300).sum() for rows, _ in draws]) > 32


def test_training_flips_only_left_and_right(monkeypatch):
    monkeypatch.setattr(YoloNetwork, "losses", lambda self, views, progress: views)
    detector, view = network(oriented=False), rectangle_view(64, 100, 0)
    centres = {tuple(seen.objects.quads.reshape(4, 2).mean(0)) for seen in detector.losses([view] * 20, 0.0)}
    np.testing.assert_allclose(sorted(centres), [(45, 28.8), (55, 28.8)], atol=1e-4)


@pytest.mark.parametrize(("scale", "classes"), [("n", 16), ("n", 70), ("s", 48)])
def test_the_plan_knows_the_width_of_the_features(scale, classes):
    planned = replace(blueprint(oriented=False, scale=scale), classes=tuple(map(str, range(classes))))
    with torch.no_grad():
        (found,) = planned.build().eval().candidates([np.zeros((32, 32, 3), np.uint8)])
    assert found.features.shape == (planned.stages, 16 + 4 + 1, planned.feature_width)
