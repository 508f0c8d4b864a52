"""VL-Rotate on an MMRotate detector: the losses of Eq. 8, MFHD, and the score merge of Eq. 1."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from vlbench.boxes import Detections, Image
from vlbench.methods.mmrotate.network import MMRotateNetwork
from vlbench.methods.mmrotate.plan import MMRotateBlueprint
from vlbench.methods.training.views import View
from vlbench.methods.vlrotate.losses import (
    RotatedGIoULoss,
    class_similarity,
    contrastive_similarity_loss,
    focal_similarity_loss,
)
from vlbench.methods.vlrotate.mfhd import ChannelMask
from vlbench.methods.vlrotate.settings import VlrotateSettings
from vlbench.methods.vlrotate.sites import attach
from vlbench.methods.vlrotate.trace import Trace, traced

FOCAL_PRIOR = math.log(0.01 / 0.99)


class ControlNetwork(MMRotateNetwork):
    """The detector with VL-Rotate's width and box loss."""

    def __init__(self, base: MMRotateBlueprint, width: int) -> None:
        super().__init__(base)
        layers = [layer for layer in self.detector.modules() if type(layer) in (nn.Conv2d, nn.Linear)]
        self._stock_inputs = {layer: _inputs(layer) for layer in layers}
        self.site = attach(self.detector, width)
        self.lay_out_weights()
        # Point heads regress no box, and have a GIoU loss of their own.
        if not hasattr(self.site.head, "loss_bbox_refine"):
            self.site.head.loss_bbox = RotatedGIoULoss()
            self.site.head.reg_decoded_bbox = True

    def rate_factors(self) -> dict[Tensor, float]:
        """AdamW moves an output in step with its number of inputs, and the slim rates are high."""
        if not self.blueprint.slim:
            return {}
        return {layer.weight: min(1.0, stock / _inputs(layer)) for layer, stock in self._stock_inputs.items()}


class VlrotateNetwork(ControlNetwork):
    text: Tensor

    def __init__(
        self, base: MMRotateBlueprint, text: NDArray[np.float32], settings: VlrotateSettings
    ) -> None:
        super().__init__(base, text.shape[1])
        self.settings = settings
        vectors = functional.normalize(torch.tensor(text), dim=1)
        if settings.centre_text:
            vectors = functional.normalize(vectors - vectors.mean(dim=0), dim=1)
        self.register_buffer("text", vectors)
        self.mask = ChannelMask(text.shape[1], settings)
        on_rois = self.site.roi_extractor is not None
        self.background = nn.Parameter(torch.zeros(1, text.shape[1])) if on_rois else None

    def losses(self, views: Sequence[View], progress: float) -> dict[str, Tensor]:
        settings, masking = self.settings, self.mask.active(progress)
        with traced(self.site, len(views), with_gradients=masking) as trace:
            terms = super().losses(views, progress)
        name = [name for name in terms if name.endswith("loss_cls")][-1]  # A cascade's last stage.
        plain, aligned = terms[name], trace.class_features
        if masking:
            keep = self.mask(trace.channel_gradients(plain))
            masked = [level * keep.view(-1, *[1] * (level.dim() - 2)) for level in trace.class_features]
            logits = [predictor(level) for predictor, level in zip(trace.predictors, masked, strict=True)]
            terms[name] = trace.class_loss(logits, like=plain)
            aligned = masked if settings.mask_alignment else aligned
        if settings.alignment:
            logits = [self.alignment_logits(level) for level in aligned]
            terms["loss_align"] = settings.alignment_weight * trace.class_loss(logits, like=plain)
        if settings.similarity:
            terms["loss_sim"] = settings.similarity_weight * self._similarity_loss(trace, views)
        return terms

    def start_detecting(self, images: Sequence[Image]) -> Callable[[], list[Detections]]:
        with ExitStack() as hooks:
            for predictor in self.site.class_predictors if self.settings.score_merge else ():
                hooks.enter_context(predictor.register_forward_hook(self._merge_scores))
            return super().start_detecting(images)

    def alignment_logits(self, features: Tensor) -> Tensor:
        """Laid out as the head's own class logits."""
        if self.background is not None:
            return _dot(features, torch.cat([self.text, self.background]))
        anchors = self.site.head.num_base_priors
        return (_dot(features, self.text) + FOCAL_PRIOR).repeat(1, anchors, 1, 1)

    def _merge_scores(self, predictor: nn.Module, inputs: Any, logits: Tensor) -> Tensor:
        """Eq. 1 on probabilities, handed back as the logits from which the head recovers them."""
        share, aligned = self.settings.classifier_share, self.alignment_logits(inputs[0])
        if self.background is not None:
            return torch.lerp(aligned.softmax(dim=1), logits.softmax(dim=1), share).clamp(min=1e-30).log()
        return torch.lerp(aligned.sigmoid(), logits.sigmoid(), share).logit(eps=1e-7)

    def _similarity_loss(self, trace: Trace, views: Sequence[View]) -> Tensor:
        gamma = self.settings.gamma
        scores = trace.by_image([_dot(level, self.text) for level in trace.region_features])
        similarity = torch.stack([class_similarity(regions, gamma) for regions in scores])
        classes = np.arange(len(self.text))
        present = similarity.new_tensor(np.array([np.isin(classes, view.objects.labels) for view in views]))
        if self.settings.similarity_form == "contrastive":
            return contrastive_similarity_loss(similarity, present, gamma)
        return focal_similarity_loss(similarity, present)


def _inputs(layer: Any) -> int:
    return layer.weight[0].numel()


def _dot(features: Tensor, vectors: Tensor) -> Tensor:
    """Each location's or RoI's features against each vector, along the channel axis."""
    return functional.linear(features.movedim(1, -1), vectors).movedim(-1, 1)
