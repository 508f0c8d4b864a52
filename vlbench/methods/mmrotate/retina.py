"""RetinaNet's decoding and its targets, for a whole batch at once.

MMRotate's go image by image and level by level, and ask the device for a count at nearly every line.
Of equal scores these take the first, as a stable sort does. MMRotate's sort is not stable on a CPU, so there
its own code runs, and gives its own answers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vlbench.boxes import Detections
from vlbench.geometry.convert import rboxes_to_quads
from vlbench.geometry.nms import nms_quads
from vlbench.methods.mmrotate.stack import RotatedBoxes, get_box_tensor
from vlbench.ops.transfers import start_download


class BatchedRetina:
    def __init__(self, head: Any) -> None:
        self._head = head
        self._sizes: list[torch.Size] = []
        self._anchors: list[Tensor] = []
        # The coder would otherwise send these to the device at every call.
        coder, weight = head.bbox_coder, head.retina_reg.weight
        coder.means, coder.stds = weight.new_tensor(coder.means), weight.new_tensor(coder.stds)

    def start_detecting(
        self, logits: Sequence[Tensor], deltas: Sequence[Tensor], shapes: Sequence[tuple[int, ...]]
    ) -> Callable[[], list[Detections]]:
        """The device picks and decodes each level's best scores. The function returned runs NMS on them."""
        head, levels = self._head, []
        for level, offsets, anchors in zip(logits, deltas, self._anchors_for(logits), strict=True):
            best, places = _best_first(level.movedim(1, -1).flatten(1).sigmoid(), head.test_cfg.nms_pre)
            rows, labels = places // head.num_classes, places % head.num_classes
            chosen = offsets.movedim(1, -1).reshape(len(level), -1, 5).take_along_dim(rows[..., None], dim=1)
            levels.append((anchors[rows], chosen, best, labels))
        anchors, chosen, best, labels = (torch.cat(part, dim=1) for part in zip(*levels, strict=True))
        boxes = get_box_tensor(head.bbox_coder.decode(anchors.flatten(0, 1), chosen.flatten(0, 1)))
        table = torch.cat([boxes.view_as(anchors), best[..., None], labels[..., None]], dim=2)
        download = start_download(table.detach())
        return lambda: [self._suppress(rows, shape) for rows, shape in zip(download(), shapes, strict=True)]

    def _suppress(self, rows: NDArray[np.float32], shape: tuple[int, ...]) -> Detections:
        settings = self._head.test_cfg
        rows = rows[(rows[:, 5] > settings.score_thr) & (rows[:, 2:4] > settings.min_bbox_size).all(axis=1)]
        rows[:, :2] = rows[:, :2].clip(0, (shape[1] - 1, shape[0] - 1))
        found = Detections(rboxes_to_quads(rows[:, :5]), rows[:, 5], rows[:, 6].astype(np.int64))
        kept = nms_quads(found.quads, found.scores, settings.nms.iou_threshold, found.labels)
        return found[kept[: settings.max_per_img]]

    def losses(self, logits: Sequence[Tensor], deltas: Sequence[Tensor], samples: Any) -> dict[str, Tensor]:
        """The head's own losses, taken once on all levels."""
        head, anchors = self._head, torch.cat(self._anchors_for(logits))
        assigned = [self._assign(anchors, sample) for sample in samples]
        labels, counted, boxes = (torch.cat(part) for part in zip(*assigned, strict=True))
        anchors, positive = anchors.repeat(len(samples), 1), labels < head.num_classes
        count = positive.view(len(samples), -1).sum(dim=1).clamp(min=1).sum()
        class_loss = head.loss_cls(_rows(logits, head.num_classes), labels, counted.float(), avg_factor=count)
        if head.reg_decoded_bbox:
            decoded = get_box_tensor(head.bbox_coder.decode(anchors, _rows(deltas, 5)))
            box_loss = head.loss_bbox(decoded, boxes, positive.float(), avg_factor=count)
        else:  # Its L1Loss would wait to learn whether any anchor is positive.
            wanted = head.bbox_coder.encode(RotatedBoxes(anchors), RotatedBoxes(boxes))
            errors = (_rows(deltas, 5) - wanted).where(positive[:, None], 0)
            box_loss = head.loss_bbox.loss_weight * errors.abs().sum() / count
        return {"loss_cls": class_loss, "loss_bbox": box_loss}

    def _assign(self, anchors: Tensor, sample: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Each anchor's label, whether its class loss counts, and its object's box, as by MaxIoUAssigner."""
        head, objects, valid = self._head, sample.gt_instances, self._valid(sample)
        boxes, assigner = get_box_tensor(objects.bboxes), head.assigner
        if not len(boxes):
            return torch.full_like(valid, head.num_classes, dtype=torch.long), valid, anchors
        ious = assigner.iou_calculator(boxes, anchors).masked_fill_(~valid, -1)
        (nearest_iou, nearest), best = ious.max(dim=0), ious.amax(dim=1, keepdim=True)
        # An object also takes the anchors that fit it best. Where two want one, the later has it.
        claimed, from_last = ((ious == best) & (best >= assigner.min_pos_iou)).flip(0).max(dim=0)
        owner = (len(boxes) - 1 - from_last).where(claimed, nearest)
        positive = claimed | (nearest_iou >= assigner.pos_iou_thr)
        counted = positive | (valid & (nearest_iou < assigner.neg_iou_thr))
        return objects.labels[owner].where(positive, head.num_classes), counted, boxes[owner]

    def _valid(self, sample: Any) -> Tensor:
        """Not the anchors on what was added to match a larger image of the batch."""
        if sample.pad_shape not in self._valid_by_shape:
            generator, device = self._head.prior_generator, self._anchors[0].device
            flags = generator.valid_flags(self._sizes, sample.pad_shape, device)
            self._valid_by_shape[sample.pad_shape] = torch.cat(flags)
        return self._valid_by_shape[sample.pad_shape]

    def _anchors_for(self, logits: Sequence[Tensor]) -> list[Tensor]:
        if (sizes := [level.shape[2:] for level in logits]) != self._sizes:
            priors = self._head.prior_generator.grid_priors(sizes, device=logits[0].device)
            self._sizes, self._anchors = sizes, [get_box_tensor(level) for level in priors]
            self._valid_by_shape: dict[tuple[int, int], Tensor] = {}
        return self._anchors


def _best_first(scores: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Like `topk`, but of equal scores the first goes first. VL-Rotate's often tie, and NMS keeps one."""
    count = scores.shape[1]
    ranks = scores.view(torch.int32).long().mul_(count).sub_(torch.arange(count, device=scores.device))
    places = ranks.topk(min(most, count)).indices
    return scores.gather(1, places), places


def _rows(levels: Sequence[Tensor], width: int) -> Tensor:
    """One for each anchor, image by image."""
    return torch.cat([level.movedim(1, -1).flatten(1) for level in levels], dim=1).view(-1, width)
