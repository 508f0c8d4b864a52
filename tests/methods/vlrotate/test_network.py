"""VL-Rotate on each of its detectors, checked against what MMRotate's own heads compute."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from vlbench.data.synthetic.scene import CLASSES, draw_scene
from vlbench.methods.mmrotate.detectors import DETECTORS
from vlbench.methods.mmrotate.network import MMRotateNetwork
from vlbench.methods.mmrotate.plan import MMRotateBlueprint
from vlbench.methods.training.optimiser import make_optimiser
from vlbench.methods.training.views import View
from vlbench.methods.vlrotate.catalogue import BASES
from vlbench.methods.vlrotate.losses import RotatedGIoULoss
from vlbench.methods.vlrotate.network import ControlNetwork, VlrotateNetwork
from vlbench.methods.vlrotate.settings import VlrotateSettings
from vlbench.methods.vlrotate.trace import traced

WIDTH, SIZE = 48, 160
VIEWS = [View(str(number), *draw_scene(SIZE, number, np.random.default_rng(number))) for number in (0, 1)]
TEXT = np.random.default_rng(0).normal(size=(len(CLASSES), WIDTH)).astype(np.float32)


def blueprint(base):
    return MMRotateBlueprint(DETECTORS[base], True, tuple(CLASSES), SIZE, None)


@cache
def built(base):
    torch.manual_seed(0)
    network = VlrotateNetwork(blueprint(base), TEXT, VlrotateSettings())
    network.initialise()
    # Fresh heads give almost the same logits everywhere, which would hide rows that are out of order.
    for layer in network.site.head.modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.out_channels >= WIDTH:
            torch.nn.init.kaiming_normal_(layer.weight)
    for layer in network.site.class_predictors:
        torch.nn.init.normal_(layer.weight, std=layer.weight[0].numel() ** -0.5)
    return network


def configured(base, **settings):
    network = built(base).train()
    network.settings = network.mask.settings = VlrotateSettings(**settings)
    network.mask.seen.zero_()
    network.zero_grad()
    return network


def losses(network, progress=0.0):
    torch.manual_seed(0)
    return network.losses(VIEWS, progress)


def class_loss(terms):
    return [value for name, value in terms.items() if name.endswith("loss_cls")][-1]


@pytest.mark.parametrize("base", BASES)
def test_the_replayed_loss_is_the_heads_own_and_gradients_split_by_image(base):
    network = configured(base)
    with traced(network.site, len(VIEWS), with_gradients=True) as trace:
        plain = class_loss(MMRotateNetwork.losses(network, VIEWS, 0))
    logits = [layer(level) for layer, level in zip(trace.predictors, trace.class_features, strict=True)]
    torch.testing.assert_close(trace.class_loss(logits, like=plain), plain)
    assert not torch.isclose(trace.class_loss([level.flip(0) for level in logits], like=plain), plain)
    assert {level.shape[1] for level in trace.class_features + trace.region_features} == {WIDTH}

    by_image = trace.channel_gradients(plain)
    assert by_image.shape == (2, WIDTH)
    assert by_image.abs().sum(dim=1).all()
    if layers := [layer for layer in network.site.class_layers if getattr(layer, "bias", None) is not None]:
        # Asking for the biases alone crashes torch 2.11.
        plain.backward()
        expected = sum(layer.bias.grad for layer in layers)
        torch.testing.assert_close(by_image.sum(dim=0), expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("base", BASES)
def test_alignment_and_similarity_train_their_own_features(base):
    network = configured(base)
    terms, site = losses(network), network.site
    widened = [weight for weight in site.head.parameters() if weight.dim() > 1 and len(weight) == WIDTH]

    def reached(loss):
        gradients = torch.autograd.grad(loss, widened, retain_graph=True, allow_unused=True)
        return [gradient is not None and bool(gradient.any()) for gradient in gradients]

    assert reached(terms["loss_align"]) == reached(class_loss(terms))
    assert any(reached(terms["loss_align"]))
    assert any(reached(terms["loss_sim"]))
    assert (reached(terms["loss_sim"]) == reached(terms["loss_align"])) == (site.roi_extractor is not None)
    if network.background is not None:
        assert torch.autograd.grad(terms["loss_align"], network.background)[0].any()


@pytest.mark.parametrize("base", BASES)
def test_mfhd_mutes_channels_for_the_classifier_alone(base):
    plain = losses(configured(base), 0.49)
    network = configured(base)
    masked = losses(network, 0.5)
    assert [name for name in plain if not torch.isclose(plain[name], masked[name])] == [
        name for name in plain if name.endswith("loss_cls")
    ][-1:]
    class_loss(masked).backward()
    used = sum(
        layer.weight.grad.transpose(0, 1).flatten(1).abs().sum(1) for layer in network.site.class_predictors
    )
    assert round(0.3 * WIDTH) <= (used == 0).sum() < WIDTH


def test_settings_switch_and_weigh_each_part():
    default = losses(configured("retinanet"), 0.5)
    doubled = losses(configured("retinanet", alignment_weight=4, similarity_weight=1), 0.5)
    assert doubled["loss_align"].item() == pytest.approx(2 * default["loss_align"].item())
    assert doubled["loss_sim"].item() == pytest.approx(default["loss_sim"].item() / 2)
    for settings, term in [
        ({"gamma": 1.0}, "loss_sim"),
        ({"similarity_form": "contrastive"}, "loss_sim"),
        ({"mask_alignment": True}, "loss_align"),
        ({"gsnr_mask": False}, "loss_cls"),
        ({"gradient_mask": False}, "loss_cls"),
    ]:
        changed = losses(configured("retinanet", **settings), 0.5)
        assert [name for name in default if default[name] != changed[name]] == [term]
    bare = configured("retinanet", alignment=False, score_merge=False, similarity=False)
    assert list(losses(bare)) == ["loss_cls", "loss_bbox"]


def test_alignment_is_the_dot_product_with_unit_vectors_plus_the_prior():
    network = built("retinanet")
    features = torch.from_numpy(TEXT[2]).view(1, WIDTH, 1, 1)
    per_anchor = network.alignment_logits(features).view(-1, len(CLASSES))
    assert len(per_anchor) == network.site.head.num_base_priors
    assert per_anchor[:, 2].tolist() == pytest.approx(
        [np.linalg.norm(TEXT[2]) - math.log(99)] * len(per_anchor)
    )


@pytest.mark.parametrize("base", ["retinanet", "rtmdet", "reppoints", "faster-rcnn-obb"])
def test_scores_merge_as_probabilities(base, monkeypatch):
    def probabilities(**settings):
        network, given = configured(base, **settings).eval(), []
        original = network.site.head.predict_by_feat

        def record(*args, **keywords):
            given.append((keywords.get("cls_scores") or args[0])[0])
            return original(*args, **keywords)

        with torch.no_grad(), monkeypatch.context() as patch:
            patch.setattr(network.site.head, "predict_by_feat", record)
            network.detect([VIEWS[0].image])
        return given[0].sigmoid() if network.background is None else given[0].softmax(dim=1)

    classifier, aligned = probabilities(score_merge=False), probabilities(**{"lambda": 0})
    assert not torch.allclose(classifier, aligned, rtol=0.1)
    torch.testing.assert_close(probabilities(**{"lambda": 0.25}), 0.25 * classifier + 0.75 * aligned)


@pytest.mark.parametrize("base", ["retinanet", "rtmdet", "faster-rcnn-obb"])
def test_the_control_has_the_width_and_box_loss_and_no_language(base):
    control, calls = ControlNetwork(blueprint(base), WIDTH), []
    control.initialise()
    assert isinstance(control.site.head.loss_bbox, RotatedGIoULoss)
    control.site.head.loss_bbox.register_forward_hook(lambda loss, inputs, value: calls.append(inputs))
    assert set(control.train().losses(VIEWS, 0.9)) == set(losses(configured(base))) - {
        "loss_align",
        "loss_sim",
    }
    # The loss is given boxes in pixels, and not the coder's offsets.
    assert max(targets[:, :2].max() for _, targets, *_ in calls) > SIZE / 4
    shapes = [[weight.shape for weight in each.detector.parameters()] for each in (control, built(base))]
    assert shapes[0] == shapes[1]


def test_only_slim_predictors_that_were_widened_learn_more_slowly():
    control = ControlNetwork(blueprint("retinanet"), 256)
    head, recipe = control.site.head, DETECTORS["retinanet"].slim.recipe
    groups = make_optimiser(control, recipe, control.rate_factors()).param_groups
    (slowed,) = (group["params"] for group in groups if group["lr"] == recipe.lr * 64 / 256)
    assert set(slowed) == {head.retina_cls.weight, head.retina_reg.weight}
    control.blueprint = replace(control.blueprint, slim=False)
    assert not control.rate_factors()
