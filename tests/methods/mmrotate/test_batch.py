"""What a detector is given, against MMRotate's own data pipeline."""

import copy

import numpy as np
import pytest
import torch

from tests.methods.mmrotate.networks import network, scene, step, with_quads
from tests.ops.simulated_device import DEVICE, simulated_device
from vlbench.geometry.convert import hboxes_to_quads, quads_to_hboxes
from vlbench.methods.mmrotate.config import model_config, stock_config
from vlbench.methods.mmrotate.detectors import DETECTORS
from vlbench.methods.mmrotate.stack import MODELS
from vlbench.methods.training.loop import seed_backends
from vlbench.methods.training.views import Resize, flipped, resized

# H2RBox's DOTA config makes horizontal boxes from oriented ones, as vlbench does.
PIPELINES = {
    "retinanet": DETECTORS["retinanet"].config,
    "rtmdet": DETECTORS["rtmdet"].config,
    "reppoints": DETECTORS["reppoints"].config,
    "h2rbox": "mmrotate::h2rbox/h2rbox-le90_r50_fpn_adamw-1x_dota.py",
}
FLIPS = {"horizontal": (True, False), "vertical": (False, True), "diagonal": (True, True)}


def through_mmrotate(name, view, size, direction):
    from mmengine.dataset import Compose

    steps = []
    for config in copy.deepcopy(stock_config(PIPELINES[name]).train_pipeline):
        kind = config.type.removeprefix("mmdet.")
        config.update(
            {"Resize": {"scale": (size, size)}, "RandomFlip": {"prob": 1.0, "direction": direction}}.get(
                kind, {}
            )
        )
        if kind not in ("LoadImageFromFile", "RandomRotate", "Pad"):
            steps.append(config)
    instances = [
        {"bbox": quad.tolist(), "bbox_label": int(label), "ignore_flag": 0}
        for quad, label in zip(view.objects.quads, view.objects.labels, strict=True)
    ]
    shape = view.image.shape[:2]
    bgr = view.image[..., ::-1].copy()
    return Compose(steps)({"img": bgr, "img_shape": shape, "ori_shape": shape, "instances": instances})


def comparable(boxes):
    """Rectangles as centre, perimeter and a direction that does not depend on which side is the width."""
    boxes = getattr(boxes, "tensor", boxes)
    if boxes.shape[1] == 8:
        return boxes
    x, y, w, h, angle = boxes.unbind(1)
    return torch.stack([x, y, w + h, (w - h) * (2 * angle).cos(), (w - h) * (2 * angle).sin()], 1)


@pytest.mark.parametrize("name", PIPELINES)
def test_batch_equals_mmrotates(name):
    detector, views = network(name), [scene(0, 120, 200), scene(1, 200, 160), scene(2, 100, 100)]
    packed = [through_mmrotate(name, view, 150, flip) for view, flip in zip(views, FLIPS, strict=True)]
    expected = MODELS.build(model_config(detector.blueprint).data_preprocessor)(
        {key: [item[key] for item in packed] for key in ("inputs", "data_samples")}, training=True
    )
    views = [
        flipped(resized(view, Resize(150, enlarge=True)), *flip)
        for view, flip in zip(views, FLIPS.values(), strict=True)
    ]
    inputs, samples = detector.batch([view.image for view in views], [view.objects for view in views])

    assert torch.equal(inputs, expected["inputs"])
    assert inputs.shape[2:] == (160, 160)
    for ours, theirs in zip(samples, expected["data_samples"], strict=True):
        for key in ("img_shape", "pad_shape", "batch_input_shape"):
            assert ours.get(key) == theirs.get(key)
        assert torch.equal(ours.gt_instances.labels, theirs.gt_instances.labels)
        boxes = ours.gt_instances.bboxes, theirs.gt_instances.bboxes
        assert type(boxes[0]) is type(boxes[1])
        torch.testing.assert_close(*map(comparable, boxes), atol=1e-2, rtol=0)


@pytest.mark.parametrize("name", ["rtmdet", "reppoints"])
def test_batch_follows_the_network_to_its_device(name):
    detector, view = network(name), scene(0, 100, 160)
    with simulated_device():
        inputs, (sample,) = detector.to(DEVICE).batch([view.image], [view.objects])
        assert (
            inputs.device == sample.gt_instances.bboxes.device == sample.gt_instances.labels.device == DEVICE
        )


@pytest.mark.parametrize(("name", "sees_angles"), [("h2rbox", False), ("fcos", True)])
def test_only_h2rbox_cannot_tell_objects_from_their_horizontal_boxes(name, sees_angles):
    view, detector = scene(1), network(name)

    def losses(quads):
        seed_backends(0, 0)
        return step(detector, [with_quads(view, quads)])

    upright = hboxes_to_quads(quads_to_hboxes(view.objects.quads))
    assert not np.allclose(upright, view.objects.quads)
    assert (losses(view.objects.quads) != losses(upright)) == sees_angles


def test_h2rbox_is_never_augmented_by_rotation():
    """The horizontal box of a turned object would give its angle away."""
    h2rbox = DETECTORS["h2rbox"]
    assert h2rbox.paper.recipe.augmentation.rotation == h2rbox.slim.recipe.augmentation.rotation == 0
