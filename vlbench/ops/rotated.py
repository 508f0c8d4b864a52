"""IoU and NMS of rotated boxes: tensors of `(cx, cy, w, h, radians)`, as in mmcv."""

from typing import Literal

import torch
from numpy.typing import NDArray
from torch import Tensor

from vlbench.geometry import rectangles
from vlbench.geometry.convert import rboxes_to_quads
from vlbench.geometry.nms import nms_quads

# These hold the temporaries on a device to a few hundred megabytes.
BOUNDS_TESTS_PER_CHUNK = 1 << 23
OVERLAPS_PER_CHUNK = 1 << 19


def box_iou_rotated(
    a: Tensor, b: Tensor, mode: Literal["iou", "iof"] = "iou", aligned: bool = False
) -> Tensor:
    """The N x M overlaps of two sets of boxes or, if `aligned`, the N overlaps of their matching rows.

    `iof` divides by the area of the box from `a`. A box that has no area or is not finite overlaps nothing.
    The result is float64 if an input is, and otherwise float32. It has no gradient.
    """
    _check_boxes(a)
    _check_boxes(b)
    if mode not in ("iou", "iof"):
        raise ValueError(f"The mode must be 'iou' or 'iof', but is {mode!r}.")
    if aligned and len(a) != len(b):
        raise ValueError(f"Aligned IoU needs as many boxes on each side, but got {len(a)} and {len(b)}.")
    if a.device != b.device:
        raise ValueError(f"The boxes must be on one device, but are on {a.device} and {b.device}.")
    dtype = torch.float64 if torch.float64 in (a.dtype, b.dtype) else torch.float32
    a, b = a.detach().to(dtype), b.detach().to(dtype)
    if a.device.type != "cpu":
        return iou_on_device(a, b, mode == "iof", aligned)
    kernel = rectangles.aligned_iou if aligned else rectangles.pairwise_iou
    return torch.from_numpy(kernel(_to_host(a, dtype), _to_host(b, dtype), mode == "iof"))


def nms_rotated(boxes: Tensor, scores: Tensor, iou_threshold: float, labels: Tensor | None = None) -> Tensor:
    """Indices of the boxes to keep, best first. Of equal scores the earlier box goes first.

    A box is dropped if its IoU with a kept box of the same label is above the threshold. The work is
    sequential, so it is done on the host.
    """
    _check_boxes(boxes)
    rboxes = _to_host(boxes, torch.float64)
    kept = nms_quads(
        rboxes_to_quads(rboxes.clip(min=(-torch.inf, -torch.inf, 0, 0, -torch.inf))),
        _to_host(scores, torch.float64),
        iou_threshold,
        None if labels is None else _to_host(labels, torch.int64),
    )
    return torch.from_numpy(kept).to(boxes.device)


def iou_on_device(a: Tensor, b: Tensor, over_first: bool, aligned: bool) -> Tensor:
    """The kernels' formula in torch, for any device. Only pairs whose bounds meet reach it."""
    first, second = _frames(a), _frames(b)
    if aligned:
        ious = a.new_zeros(len(a))
        for pairs in rectangles.bounds_meet(first, second).nonzero()[:, 0].split(OVERLAPS_PER_CHUNK):
            ious[pairs] = _overlaps(first[:, pairs], second[:, pairs], over_first).to(a.dtype)
        return ious
    ious = a.new_zeros(len(a), len(b))
    step = max(BOUNDS_TESTS_PER_CHUNK // max(len(b), 1), 1)
    for start in range(0, len(a), step):
        block = first[:, start : start + step]
        for pairs in rectangles.bounds_meet(block[:, :, None], second).nonzero().split(OVERLAPS_PER_CHUNK):
            rows, columns = pairs.unbind(1)
            ious[start + rows, columns] = _overlaps(block[:, rows], second[:, columns], over_first).to(
                a.dtype
            )
    return ious


def _frames(boxes: Tensor) -> Tensor:
    cx, cy, w, h, angle = boxes.double().unbind(1)
    return torch.stack(rectangles.frame(cx, cy, w, h, angle.cos(), angle.sin()))


def _overlaps(first: Tensor, second: Tensor, over_first: bool) -> Tensor:
    return rectangles.overlap_ratio(first, second, over_first).nan_to_num(0.0)


def _check_boxes(boxes: Tensor) -> None:
    if boxes.ndim != 2 or boxes.shape[1] != 5:
        raise ValueError(f"Expected N x 5 boxes of (cx, cy, w, h, radians), but got {tuple(boxes.shape)}.")


def _to_host(values: Tensor, dtype: torch.dtype) -> NDArray:
    return values.detach().to("cpu", dtype).contiguous().numpy()
