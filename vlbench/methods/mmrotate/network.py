"""An MMRotate detector behind vlbench's `Network`."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from vlbench.boxes import Detections, Image, Objects
from vlbench.errors import file_error
from vlbench.geometry.convert import hboxes_to_quads, quads_to_hboxes, rboxes_to_quads
from vlbench.methods.mmrotate import any_size  # noqa: F401 (registers its parts)
from vlbench.methods.mmrotate.config import model_config
from vlbench.methods.mmrotate.equivariant import quick_layers
from vlbench.methods.mmrotate.fused_layers import fold_fixed_norms, fuse_layers
from vlbench.methods.mmrotate.plan import MMRotateBlueprint
from vlbench.methods.mmrotate.retina import BatchedRetina
from vlbench.methods.mmrotate.sparse_boxes import use_sparse_boxes
from vlbench.methods.mmrotate.stack import (
    MODELS,
    ConfigDict,
    DetDataSample,
    HorizontalBoxes,
    InstanceData,
    QuadriBoxes,
    get_box_tensor,
)
from vlbench.methods.training.network import Network
from vlbench.methods.training.views import View
from vlbench.ops.training_convolution import quicken_convolutions
from vlbench.ops.transfers import upload
from vlbench.weights.load import load_state


class MMRotateNetwork(Network):
    def __init__(self, blueprint: MMRotateBlueprint, own: ConfigDict | None = None) -> None:
        """The user's `own` model runs as written, since the speed-ups assume the stock detectors' layers."""
        super().__init__()
        self.blueprint, self._stock = blueprint, own is None
        config = model_config(blueprint) if own is None else own
        # MMRotate's preprocessors expect OpenCV's channel order, which most then turn back, at a wait.
        self._takes_rgb = self._stock and config.data_preprocessor.bgr_to_rgb
        if self._stock:
            config.data_preprocessor.update(bgr_to_rgb=False, non_blocking=True)
        self._retina: BatchedRetina | None = None
        with quick_layers():
            self.detector = MODELS.build(config)
        # e2cnn's batch norm takes views that only the usual layout is sure to allow.
        usual = not self._stock or config.backbone.type == "ReResNet"
        self._layout = torch.contiguous_format if usual else torch.channels_last
        self.lay_out_weights()

    def lay_out_weights(self) -> None:
        """Weights in another layout than their inputs' are copied at every call."""
        for layer in self.detector.modules():
            if type(layer) is nn.Conv2d:  # Others, such as S2A-Net's, keep weights that are not images.
                layer.to(memory_format=self._layout)

    def initialise(self) -> None:
        self.detector.init_weights()
        if self.blueprint.backbone is None:
            return
        path = self.blueprint.backbone.path
        state = {name.removeprefix("backbone."): value for name, value in load_state(path).items()}
        for name, parameter in self.detector.backbone.named_parameters():
            if name not in state or state[name].shape != parameter.shape:
                lacks = f"it has no {name} of shape {tuple(parameter.shape)}"
                raise file_error(path, f"{lacks}, so it is not this backbone. Download it again.")
        self.detector.backbone.load_state_dict(state, strict=False)
        self.train()  # e2cnn expands the filters of frozen layers only when the mode is set.

    def losses(self, views: Sequence[View], progress: float) -> dict[str, Tensor]:
        inputs, samples = self.batch([view.image for view in views], [view.objects for view in views])
        if self._retina:
            logits, deltas = self.detector(inputs)
            return self._retina.losses(logits, deltas, samples)
        return summed(self.detector.loss(inputs, samples))

    def detect(self, images: Sequence[Image]) -> list[Detections]:
        return self.start_detecting(images)()

    def start_detecting(self, images: Sequence[Image]) -> Callable[[], list[Detections]]:
        inputs, samples = self.batch(images)
        if self._retina:
            logits, deltas = self.detector(inputs)
            return self._retina.start_detecting(logits, deltas, [image.shape for image in images])
        samples = self.detector.predict(inputs, samples, rescale=False)
        return lambda: [to_detections(sample.pred_instances) for sample in samples]

    def prepare_for_gpu(self) -> None:
        if self._is_retinanet:
            self._retina = BatchedRetina(self.detector.bbox_head)

    def prepare_for_training(self) -> None:
        if self.device.type != "cpu":
            self.prepare_for_gpu()
        elif self._stock and not self.blueprint.slim:  # Slim layers are too small to gain.
            fold_fixed_norms(self.detector.backbone)
            quicken_convolutions(self.detector)

    def freeze_for_inference(self) -> None:
        if self._stock:
            fuse_layers(self.detector)
        if self.device.type != "cpu":
            self.prepare_for_gpu()
        elif self._is_retinanet:
            use_sparse_boxes(self.detector.bbox_head)

    @property
    def _is_retinanet(self) -> bool:
        return self._stock and type(getattr(self.detector, "bbox_head", None)).__name__ == "RetinaHead"

    def batch(
        self, images: Sequence[Image], objects: Sequence[Objects] | None = None
    ) -> tuple[Tensor, list[DetDataSample]]:
        """Normalised, padded inputs and their data samples, as the detector's own methods take them."""
        samples = []
        for index, image in enumerate(images):
            shape = image.shape[:2]
            sample = DetDataSample(metainfo={"img_shape": shape, "ori_shape": shape, "scale_factor": (1, 1)})
            if objects is not None:
                labels = torch.from_numpy(objects[index].labels)
                sample.gt_instances = InstanceData(bboxes=self._boxes(objects[index]), labels=labels)
            samples.append(sample)
        ordered = images if self._takes_rgb else [cv2.cvtColor(image, cv2.COLOR_RGB2BGR) for image in images]
        inputs = [upload(image, self.device).permute(2, 0, 1) for image in ordered]
        # It learns its device only from its own `to`, which moving the whole network does not call.
        preprocessor = self.detector.data_preprocessor.to(self.device)
        data = preprocessor({"inputs": inputs, "data_samples": samples}, self.training)
        return data["inputs"].contiguous(memory_format=self._layout), data["data_samples"]

    def _boxes(self, objects: Objects) -> Any:
        form = self.blueprint.detector.labels
        if form == "horizontal":
            return HorizontalBoxes(quads_to_hboxes(objects.quads), dtype=torch.float32).convert_to("rbox")
        quads = QuadriBoxes(objects.quads, dtype=torch.float32)
        return quads if form == "quads" else quads.convert_to("rbox")


def summed(terms: dict[str, Tensor | list[Tensor]]) -> dict[str, Tensor]:
    """mmdet's losses, each summed over pyramid levels. Its other entries are accuracies."""
    return {
        name: torch.stack(
            [level.mean() for level in (term if isinstance(term, list | tuple) else [term])]
        ).sum()
        for name, term in terms.items()
        if "loss" in name
    }


def to_detections(found: InstanceData) -> Detections:
    boxes = get_box_tensor(found.bboxes).cpu().numpy()
    width = boxes.shape[1]
    quads = boxes if width == 8 else rboxes_to_quads(boxes) if width == 5 else hboxes_to_quads(boxes)
    return Detections(quads.astype(np.float32), found.scores.cpu().numpy(), found.labels.cpu().numpy())
