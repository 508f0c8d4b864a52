"""Mean average precision, accumulated one image at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from vlbench.boxes import Detections, Objects
from vlbench.errors import VlbenchError, unknown_name
from vlbench.geometry.quads import ROUNDING
from vlbench.metrics.matching import (
    IGNORED,
    TRUE,
    all_below,
    any_nan,
    match,
    mmrotate_rectangles,
    pixel_boxes,
)

Geometry = Literal["quadrilateral", "rectangle", "horizontal"]
ApKind = Literal["11-point", "area"]

# Rounded as in MMRotate and the DOTA devkit, where a recall of exactly 0.3, 0.6 or 0.7 misses its step.
RECALL_STEPS = np.arange(11) * 0.1


@dataclass(frozen=True)
class Rule:
    """How detections are scored.

    `quadrilateral` is the DOTA devkit's rule: polygons as they are, matched above `iou`.
    `rectangle` is MMRotate's: minimum-area rectangles, matched at `iou` or above.
    `horizontal` is mmdet 1's: enclosing boxes, `x2 - x1 + 1` pixels wide, matched at `iou` or above.
    """

    geometry: Geometry = "quadrilateral"
    ap: ApKind = "11-point"
    iou: float = 0.5

    def __post_init__(self) -> None:
        if self.geometry not in get_args(Geometry):
            raise unknown_name("geometry", self.geometry, get_args(Geometry))
        if self.ap not in get_args(ApKind):
            raise unknown_name("kind of AP", self.ap, get_args(ApKind))
        if not 0 < self.iou < 1:
            raise VlbenchError(f"The IoU threshold must lie between 0 and 1, such as 0.5, but is {self.iou}.")


@dataclass(frozen=True)
class Summary:
    """Scores from 0 to 1. `per_class` and `recall` hold only the classes that have objects."""

    map: float
    per_class: dict[str, float]
    recall: dict[str, float]
    objects: dict[str, int]
    """Difficult objects are not counted."""
    detections: dict[str, int]
    left_out: tuple[str, ...]
    """Classes that are not in the mean, because they have no objects."""
    images: int
    rule: Rule
    notes: tuple[str, ...] = ()
    """Sentences about the input that the user should see beside the scores."""


@dataclass(frozen=True)
class Ranking:
    """All that one class's AP depends on, by image, so that images can be counted more or less than once."""

    images: NDArray[np.int32]
    """The image of each detection that is not ignored, best first."""
    hits: NDArray[np.bool_]
    object_images: NDArray[np.int32]


class Evaluator:
    """Keeps a score, a label and an outcome for each detection, and no boxes.

    Detections with equal scores rank in the order in which they were added.
    `other_ious` are matched in the same pass as the rule's own, for `maps`.
    """

    def __init__(self, classes: Sequence[str], rule: Rule, other_ious: Sequence[float] = ()) -> None:
        self.classes = tuple(classes)
        self.rule = rule
        self._ious = (rule.iou, *other_ious)
        self._like_mmdet = rule.geometry != "quadrilateral"
        self._thresholds = np.array(self._ious) + (-ROUNDING if self._like_mmdet else ROUNDING)
        self._label_type = np.min_scalar_type(len(self.classes))
        self._scores: list[NDArray[np.float32]] = []
        self._labels: list[NDArray[np.unsignedinteger]] = []
        self._outcomes: list[NDArray[np.uint8]] = []
        self._object_labels: list[NDArray[np.int64]] = []

    def add(self, detections: Detections, objects: Objects) -> None:
        """Score one image. Add images with no detections too, since their objects count."""
        scores = np.array(detections.scores, np.float32)
        difficult = np.ascontiguousarray(objects.difficult, np.bool_)
        quads, labels = self._checked(detections, scores)
        object_quads, object_labels = self._checked(objects, difficult)
        if any_nan(scores):
            raise VlbenchError("Some detections have a score of NaN, so they cannot be ranked.")
        if self.rule.geometry == "rectangle":
            # MMRotate forgets an image's difficult objects when it has no others.
            if difficult.all():
                object_quads, object_labels, difficult = object_quads[:0], object_labels[:0], difficult[:0]
            quads, object_quads = mmrotate_rectangles(quads), mmrotate_rectangles(object_quads)
        elif self.rule.geometry == "horizontal":
            quads, object_quads = pixel_boxes(quads), pixel_boxes(object_quads)
        truth = object_quads, object_labels, difficult, len(self.classes)
        self._outcomes.append(match(quads, scores, labels, *truth, self._like_mmdet, self._thresholds))
        self._scores.append(scores)
        self._labels.append(labels.astype(self._label_type))
        self._object_labels.append(object_labels[~difficult])

    @property
    def has_objects(self) -> bool:
        """Whether there is anything to score. Difficult objects do not count."""
        return any(map(len, self._object_labels))

    def summary(self) -> Summary:
        per_class, recall, objects, detections = {}, {}, {}, {}
        for name, (rows, outcomes, object_rows) in zip(self.classes, self._by_class(), strict=True):
            objects[name], detections[name] = len(object_rows), len(rows)
            if objects[name]:
                hits = _hits(outcomes[:, 0])
                per_class[name] = average_precision(hits, objects[name], self.rule.ap)
                recall[name] = int(hits.sum()) / objects[name]
        left_out = tuple(name for name in self.classes if not objects[name])
        note = f"Left out of the mean for having no objects, or only difficult ones: {', '.join(left_out)}."
        return Summary(
            map=sum(per_class.values()) / len(per_class),
            per_class=per_class,
            recall=recall,
            objects=objects,
            detections=detections,
            left_out=left_out,
            images=len(self._scores),
            rule=self.rule,
            notes=(note,) if left_out else (),
        )

    def maps(self) -> dict[float, float]:
        """mAP at each IoU threshold."""
        aps = [
            [average_precision(_hits(column), len(object_rows), self.rule.ap) for column in outcomes.T]
            for _, outcomes, object_rows in self._by_class()
            if len(object_rows)
        ]
        return dict(zip(self._ious, map(fmean, zip(*aps, strict=True)), strict=True))

    def rankings(self, classes: Collection[str] | None = None) -> Iterator[Ranking]:
        """Of each class, or each of these, that has objects. Images are numbered in the order of adding."""
        numbers = np.arange(len(self._scores), dtype=np.int32)
        images = np.repeat(numbers, list(map(len, self._scores)))
        object_images = np.repeat(numbers, list(map(len, self._object_labels)))
        for name, (rows, outcomes, object_rows) in zip(self.classes, self._by_class(), strict=True):
            if len(object_rows) and (classes is None or name in classes):
                counted = rows[outcomes[:, 0] != IGNORED]
                yield Ranking(images[counted], _hits(outcomes[:, 0]), object_images[object_rows])

    def _by_class(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.uint8], NDArray[np.int64]]]:
        """For each class: the rows of its detections, best first, their outcomes, and its objects' rows."""
        if not self.has_objects:
            raise VlbenchError(
                "These images cannot be scored: their labels hold no objects, or only difficult ones."
            )
        scores, labels = np.concatenate(self._scores), np.concatenate(self._labels)
        outcomes, object_labels = np.concatenate(self._outcomes), np.concatenate(self._object_labels)
        for label in range(len(self.classes)):
            rows = np.flatnonzero(labels == label)
            rows = rows[_best_first(scores[rows])]
            yield rows, outcomes.take(rows, axis=0), np.flatnonzero(object_labels == label)

    def _checked(self, boxes: Detections | Objects, values: NDArray) -> tuple[NDArray, NDArray]:
        """Quads and labels as the kernel takes them. It checks no index itself."""
        quads, labels = (
            np.ascontiguousarray(boxes.quads, np.float32),
            np.ascontiguousarray(boxes.labels, np.int64),
        )
        if quads.shape != (len(labels), 8) or not labels.shape == values.shape == (len(labels),):
            shapes = f"{quads.shape}, {labels.shape} and {values.shape}"
            raise VlbenchError(
                f"{type(boxes).__name__} need shapes (N, 8), (N,) and (N,), but have {shapes}."
            )
        if not all_below(labels, len(self.classes)):
            raise VlbenchError(f"{type(boxes).__name__} have labels outside the {len(self.classes)} classes.")
        return quads, labels


def _hits(outcomes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return outcomes[outcomes != IGNORED] == TRUE


def _best_first(scores: NDArray[np.float32]) -> NDArray[np.int64]:
    """A stable argsort of `-scores`. Integers that hold score and position sort much faster."""
    bits = (0 - scores).view(np.int32)
    ascending = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return np.sort(ascending.astype(np.int64) << 32 | np.arange(len(scores))) & 0xFFFFFFFF


def average_precision(hits: NDArray[np.bool_], object_count: int, kind: ApKind) -> float:
    """AP of one class, from whether each detection is right, best first."""
    ranks = np.flatnonzero(hits) + 1
    found = np.arange(1, len(ranks) + 1)
    # Precision peaks only at hits. This is the best precision at each hit's recall or beyond.
    precision = np.maximum.accumulate((found / ranks)[::-1])[::-1]
    if kind == "area":
        return float(precision.sum() / object_count)
    return float(np.append(precision, 0.0)[np.searchsorted(found / object_count, RECALL_STEPS)].mean())
