from functools import cache

import numpy as np
import pytest
import torch
from torchvision.ops import box_iou

from tests.methods.zero_shot.examples import setup_for
from vlbench.data.synthetic.shapes import CLASSES, draw_shapes
from vlbench.geometry.convert import quads_to_hboxes
from vlbench.methods.mmrotate.config import model_config
from vlbench.methods.training.loop import initial_network
from vlbench.methods.training.views import Resize, View
from vlbench.methods.zero_shot.classifier import best_detections
from vlbench.methods.zero_shot.detectors import CASCADE_RCNN, FASTER_RCNN, oriented_rcnn, rcnn_for
from vlbench.methods.zero_shot.rcnn import RcnnNetwork
from vlbench.methods.zero_shot.regions import CandidatePredictor

DETECTORS = {"faster": FASTER_RCNN, "cascade": CASCADE_RCNN, "oriented": oriented_rcnn()}
VIEW = View("scene", *draw_shapes(128, "train", 0, np.random.default_rng(0)))


@cache
def network(name):
    made = initial_network(rcnn_for(DETECTORS[name], setup_for(classes=CLASSES))[0], seed=0)
    for head in heads(made):
        torch.nn.init.normal_(head.fc_reg.weight, std=0.1)
    return made.eval().requires_grad_(False)


def heads(network):
    head = network.detector.roi_head.bbox_head
    return list(head) if network.blueprint.stages > 1 else [head]


@pytest.mark.parametrize("name", DETECTORS)
def test_candidates_with_the_detectors_own_classifier_give_its_own_detections(name):
    rcnn = network(name)
    (candidates,), (expected,) = rcnn.candidates([VIEW.image]), rcnn.detect([VIEW.image])
    assert candidates.features.shape[::2] == (rcnn.blueprint.stages, rcnn.blueprint.feature_width)

    logits = [head.fc_cls(rows) for head, rows in zip(heads(rcnn), candidates.features, strict=True)]
    scores = torch.stack(logits).mean(0).softmax(1)[:, :-1].numpy()
    found = best_detections(candidates.quads, scores * (scores > 0.05), candidates.nms_iou)

    assert len(found) > 20
    np.testing.assert_array_equal(found.labels, expected.labels[:100])
    np.testing.assert_allclose(found.scores, expected.scores[:100], atol=1e-5)
    np.testing.assert_allclose(found.quads, expected.quads[:100], atol=1e-2)
    background_first = rcnn.seen_classifier()(candidates.features[-1])
    torch.testing.assert_close(background_first[:, 0], logits[-1][:, -1])
    torch.testing.assert_close(background_first[:, 1:], logits[-1][:, :-1])


def test_candidates_are_in_the_pixels_of_the_image_given():
    doubled = VIEW.image.repeat(2, 0).repeat(2, 1)
    predictor = CandidatePredictor(network("faster"), Resize(128, enlarge=False))
    (small,), (large,) = predictor.predict([VIEW.image]), predictor.predict([doubled])
    np.testing.assert_allclose(large.quads, 2 * small.quads)


@pytest.mark.parametrize(("name", "thresholds"), [("faster", [0.5]), ("cascade", [0.5, 0.6, 0.7])])
def test_training_regions_are_labelled_at_each_stages_threshold(name, thresholds, monkeypatch):
    rcnn, features = network(name), RcnnNetwork._features

    def with_boxes(self, stage, maps, boxes):
        return torch.cat([boxes, features(self, stage, maps, boxes)[:, 4:]], dim=1)

    monkeypatch.setattr(RcnnNetwork, "_features", with_boxes)
    truth = torch.from_numpy(quads_to_hboxes(VIEW.objects.quads))
    stages = rcnn.training_regions(VIEW, 48, np.random.default_rng(0))
    for regions, threshold in zip(stages, thresholds, strict=True):
        overlaps, nearest = box_iou(regions.features[:, :4], truth).max(1)
        expected = np.where(overlaps >= threshold, VIEW.objects.labels[nearest] + 1, 0)
        assert len(expected) == 48 and 0 < np.count_nonzero(expected) <= 24
        np.testing.assert_array_equal(regions.labels, expected)
        torch.testing.assert_close(regions.overlaps, overlaps)


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.parametrize("depth", [50, 101, 152])
def test_the_paper_preset_has_the_papers_first_stage(name, depth):
    setup = setup_for({"stage1.depth": str(depth)}, preset="paper")
    blueprint, recipe, _ = rcnn_for(DETECTORS[name], setup)
    config = model_config(blueprint)
    parts = config.roi_head.bbox_head
    assert (config.backbone.depth, blueprint.size.backbone) == (depth, f"resnet{depth}")
    for head in parts if name == "cascade" else [parts]:
        assert head.reg_class_agnostic and head.num_classes == 16
        assert head.fc_out_channels == blueprint.feature_width
    rates = [recipe.lr * recipe.lr_factor(1000 * epoch + 999, 12_000) for epoch in range(recipe.epochs)]
    assert rates == pytest.approx([0.01] * 8 + [0.001] * 3 + [0.0001])


def test_the_paper_preset_rescales_and_mirrors_pixels_and_boxes_together(monkeypatch):
    rcnn, seen = network("faster"), []
    monkeypatch.setattr(rcnn, "blueprint", rcnn_for(FASTER_RCNN, setup_for(preset="paper"))[0])
    monkeypatch.setattr(rcnn, "batch", lambda *batch: seen.extend(zip(*batch, strict=True)) or batch)
    monkeypatch.setattr(rcnn.detector, "loss", lambda *batch: {})
    np.random.seed(0)
    rcnn.losses([VIEW] * 40, 0)

    def centre(objects):
        return objects.quads[0].reshape(4, 2).mean(0)

    sides = [len(image) for image, _ in seen]
    assert 64 <= min(sides) < 80 and 200 < max(sides) <= 224
    assert len({round(centre(objects)[0] / len(image), 2) for image, objects in seen}) == 2
    x, y = centre(VIEW.objects).astype(int)
    for image, objects in seen:
        column, row = centre(objects).astype(int)
        np.testing.assert_allclose(image[row, column], VIEW.image[y, x].astype(int), atol=25)


@pytest.mark.full
@pytest.mark.parametrize("name", DETECTORS)
def test_the_full_size_detectors_train_and_give_regions(name):
    blueprint = rcnn_for(DETECTORS[name], setup_for(classes=CLASSES, preset="paper"))[0]
    rcnn = initial_network(blueprint, seed=0).train()
    with torch.no_grad():
        terms = rcnn.losses([VIEW], 0)
        stages = rcnn.eval().training_regions(VIEW, 16, np.random.default_rng(0))
    assert len(terms) == 2 + 2 * blueprint.stages and all(term.isfinite() for term in terms.values())
    assert [regions.features.shape for regions in stages] == [(16, 1024)] * blueprint.stages
