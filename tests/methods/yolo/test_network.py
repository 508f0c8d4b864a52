import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.devices import each_device
from tests.methods.yolo.networks import blueprint, network, overlap, rectangle_view
from vlbench.errors import VlbenchError
from vlbench.geometry.convert import hboxes_to_quads, quads_to_hboxes
from vlbench.methods.training.predictor import NetworkPredictor
from vlbench.methods.training.views import Resize
from vlbench.methods.yolo import stack
from vlbench.methods.yolo.network import YoloNetwork
from vlbench.weights.fetch import Weights

BINS = 16


def answer_with(detector, target, inputs):
    """Make the head's last layers give one target, of class 1, at the finest cell under its centre."""
    height, width = inputs.shape[2:]
    x, y, w, h = (target[:4].cpu().numpy() * (width, height, width, height) / 8).tolist()
    angle = float(target[4]) if len(target) == 5 else 0.0
    dx, dy = x - int(x) - 0.5, y - int(y) - 0.5
    along, across = dx * math.cos(angle) + dy * math.sin(angle), dy * math.cos(angle) - dx * math.sin(angle)
    sides = torch.tensor([w / 2 - along, h / 2 - across, w / 2 + along, h / 2 + across])
    bins = (1 - (sides[:, None] - torch.arange(BINS)).abs()).clamp(min=1e-9).log().flatten()
    answers = {detector.head.cv2[0]: bins, detector.head.cv3[0]: torch.tensor([-20.0, 5.0])}
    if len(target) == 5:
        answers[detector.head.cv4[0]] = torch.tensor([angle / math.pi + 0.25]).logit()

    def hook(branch, _inputs, output):
        output = torch.full_like(output, -20.0)
        if branch in answers:
            output[0, :, int(y), int(x)] = answers[branch]
        return output

    for branch in {*answers, *detector.head.cv3}:
        branch.register_forward_hook(hook)


@each_device
@pytest.mark.parametrize("oriented", [True, False])
def test_the_box_that_training_asks_for_is_detected_where_the_label_is(oriented, device):
    detector = network(oriented=oriented).to(device).eval()
    for degrees in (0, 30, 75, 90, 120, 160):
        view = rectangle_view(70, 150, degrees)
        inputs = detector.inputs([view.image])
        for layer in detector.modules():
            layer._forward_hooks.clear()
        answer_with(detector, detector.targets([view.objects], inputs)["bboxes"][0], inputs)
        with torch.no_grad():
            (found,) = detector.detect([view.image])
            terms = YoloNetwork.losses(detector, [view], 0.0)  # Without the horizontal network's flips.
        label = view.objects.quads if oriented else hboxes_to_quads(quads_to_hboxes(view.objects.quads))
        assert found.labels[found.scores > 0.01].tolist() == [1]
        assert overlap(found.quads[0], label[0]) > 0.995
        assert terms["loss_box"] < 0.2


@each_device
def test_every_loss_reaches_its_branch(device):
    detector = network().to(device)
    terms = detector.losses([rectangle_view(64, 96, 30), rectangle_view(90, 70, 110)], 0.0)
    branches = {"loss_box": "cv2", "loss_cls": "cv3", "loss_dfl": "cv2", "loss_angle": "cv4"}
    assert terms.keys() == branches.keys()
    for name, branch in branches.items():
        weights = getattr(detector.head, branch)[0][-1].weight, detector.detector.model[0].conv.weight
        assert all(grad.any() for grad in torch.autograd.grad(terms[name], weights, retain_graph=True))


@pytest.mark.parametrize("oriented", [True, False])
def test_a_batch_without_objects_trains_only_the_scores(oriented):
    view = rectangle_view(64, 64, 0)
    terms = network(oriented=oriented).losses([replace(view, objects=view.objects[:0])], 0.0)
    assert {name for name, term in terms.items() if term != 0} == {"loss_cls"}


def test_pixels_are_fed_as_ultralytics_feeds_them():
    image = np.random.default_rng(0).integers(256, size=(40, 70, 3), dtype=np.uint8)
    inputs = network().inputs([image])
    assert inputs.shape == (1, 3, 64, 96)
    np.testing.assert_allclose(inputs[0, :, :40, :70].permute(1, 2, 0) * 255, image, atol=1e-4)
    np.testing.assert_allclose(inputs[0, :, 40:] * 255, 114, atol=1e-4)


@each_device
def test_a_reloaded_and_fused_network_predicts_the_same(tmp_path, device):
    trained, views = network().to(device), [rectangle_view(64, 96, 30), rectangle_view(64, 96, 100)]
    for layer in trained.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        trained.head.cv3[0][-1].bias += 4
        trained.losses(views, 0.0)
        trained.save(tmp_path / "weights.safetensors")
        expected = trained.detect([views[0].image])[0][:3]
    reloaded = blueprint().build()
    reloaded.load(tmp_path / "weights.safetensors")
    found = NetworkPredictor(reloaded, Resize(160, False), device).predict([view.image for view in views])[0]
    assert len(expected) == 3
    tolerance = 1e-3 if device == "cpu" else 5e-2  # CUDA convolves in TensorFloat-32.
    np.testing.assert_allclose(found.scores[0], expected.scores[0], rtol=tolerance)
    if device == "cpu":
        np.testing.assert_allclose(found.quads[:3], expected.quads, atol=0.05)


def test_the_seed_alone_sets_the_first_weights():
    first, again, other = (network(seed).state_dict() for seed in (0, 0, 1))
    assert all(first[name].equal(again[name]) for name in first)
    assert not first["detector.model.0.conv.weight"].equal(other["detector.model.0.conv.weight"])
    assert first["detector.model.22.dfl.conv.weight"].flatten().tolist() == list(range(BINS))


def coco_file(folder, scale):
    """As Ultralytics publishes them: a pickled half-precision model of 80 classes."""
    model = stack.DetectionModel(f"yolov8{scale}.yaml", verbose=False).half()
    for tensor in model.state_dict().values():
        tensor.fill_(3)
    torch.save({"model": model, "ema": None, "epoch": -1}, folder / f"yolov8{scale}.pt")
    return Weights(f"yolov8{scale}", folder / f"yolov8{scale}.pt", "digest")


@pytest.mark.parametrize(
    ("scale", "new_layers"), [("s", ("cv4.", "cv3.0.2.", "cv3.1.2.", "cv3.2.2.")), ("n", ("cv4.", "cv3."))]
)
def test_coco_weights_fill_every_layer_that_they_fit(tmp_path, scale, new_layers):
    state = network(scale=scale, pretrained=coco_file(tmp_path, scale)).detector.state_dict()
    fresh = {name for name, tensor in state.items() if (tensor != 3).any()}
    assert fresh == {name for name in state if name.removeprefix("model.22.").startswith(new_layers)}


def test_weights_of_another_size_are_refused(tmp_path):
    with pytest.raises(VlbenchError, match=r"yolov8n\.pt: .* not YOLOv8s"):
        network(scale="s", pretrained=coco_file(tmp_path, "n"))


def test_the_paper_network_is_the_size_that_ultralytics_states():
    detector = blueprint(scale="s", classes=tuple(map(str, range(80)))).build()
    assert sum(parameter.numel() for parameter in detector.parameters()) == 11_452_739
