"""The zero-shot (ZSD) and generalised zero-shot (GZSD) scores of DescReg's tables."""

from collections.abc import Sequence
from statistics import fmean
from typing import TypeVar

import numpy as np

from vlbench.boxes import Detections, Objects
from vlbench.errors import VlbenchError
from vlbench.metrics.evaluator import ApKind, Evaluator, Rule, Summary

MAX_DETECTIONS = 100
IOU = 0.5
RECALL_IOUS = (0.4, IOU, 0.6)

Scores = TypeVar("Scores", float, np.ndarray)


class ZeroShotEvaluator:
    """Labels index the seen classes and then the unseen ones."""

    def __init__(self, seen: Sequence[str], unseen: Sequence[str], ap: ApKind = "11-point") -> None:
        self.seen, self.unseen = tuple(seen), tuple(unseen)
        classes = self.seen + self.unseen
        if repeated := sorted({name for name in classes if classes.count(name) > 1}):
            raise VlbenchError(f"List each class once, as seen or as unseen: {', '.join(repeated)}.")
        self.gzsd = Evaluator(classes, Rule("horizontal", ap, IOU))
        self.zsd = {iou: Evaluator(classes, Rule("horizontal", ap, iou)) for iou in RECALL_IOUS}
        self.in_zsd: list[bool] = []
        """For each image added."""

    def add(self, gzsd: Detections, zsd: Detections | None, objects: Objects) -> None:
        """Score one image. `zsd` is None outside the ZSD test set, where only unseen classes count."""
        self.gzsd.add(_best(gzsd), objects)
        self.in_zsd.append(zsd is not None)
        if zsd is not None:
            found = _best(zsd[zsd.labels >= len(self.seen)])
            unseen_objects = objects[objects.labels >= len(self.seen)]
            for evaluator in self.zsd.values():
                evaluator.add(found, unseen_objects)

    def metrics(self) -> dict[str, float]:
        """In percent. A score is absent if the images hold no object that it could be computed from."""
        scores = self._gzsd_scores() | self._zsd_scores()
        return {key: 100 * value for key, value in scores.items()}

    def _gzsd_scores(self) -> dict[str, float]:
        if not self.gzsd.has_objects:
            return {}
        summary = self.gzsd.summary()
        scores = {"map": summary.map}
        scores |= {f"ap/{name}": value for name, value in summary.per_class.items()}
        scores |= {f"recall/{name}": value for name, value in summary.recall.items()}
        for kind, mean in (("map", _mean_ap), ("recall", _mean_recall)):
            means = {
                group: mean(summary, names)
                for group, names in (("seen", self.seen), ("unseen", self.unseen))
                if any(name in summary.per_class for name in names)
            }
            if len(means) == 2:
                means["hm"] = harmonic_mean(means["seen"], means["unseen"])
            scores |= {f"gzsd/{kind}/{group}": value for group, value in means.items()}
        return scores

    def _zsd_scores(self) -> dict[str, float]:
        if not self.zsd[IOU].has_objects:
            return {}
        summaries = {iou: evaluator.summary() for iou, evaluator in self.zsd.items()}
        return {
            "zsd/map": summaries[IOU].map,
            **{f"zsd/recall@{iou}": _mean_recall(summary, self.unseen) for iou, summary in summaries.items()},
            **{f"zsd/ap/{name}": value for name, value in summaries[IOU].per_class.items()},
        }


def _best(detections: Detections) -> Detections:
    """The best-scored over all classes. Of equal scores, the first are kept."""
    if len(detections) <= MAX_DETECTIONS:
        return detections
    # A NaN goes first, so that the evaluator sees it and refuses it.
    order = np.argsort(np.nan_to_num(-detections.scores, nan=-np.inf), kind="stable")
    return detections[order[:MAX_DETECTIONS]]


def _mean_ap(summary: Summary, names: Sequence[str]) -> float:
    return fmean(summary.per_class[name] for name in names if name in summary.per_class)


def _mean_recall(summary: Summary, names: Sequence[str]) -> float:
    """As in DescReg's and BLC's code, a class with no objects counts as 0 here, though mAP leaves it out."""
    return fmean(summary.recall.get(name, 0.0) for name in names)


def harmonic_mean(seen: Scores, unseen: Scores) -> Scores:
    """0 where both are."""
    total = seen + unseen
    return 2 * seen * unseen / (total + (total == 0))
