"""Scores from stored predictions. This needs no model."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from vlbench.boxes import Detections, Objects
from vlbench.files import digest
from vlbench.jobs import Context, Job
from vlbench.metrics.evaluator import ApKind, Evaluator, Rule
from vlbench.metrics.zero_shot import ZeroShotEvaluator
from vlbench.results.predictions import read_predictions
from vlbench.runner.evaluation_set import EvaluationSet
from vlbench.runner.inputs import split_classes
from vlbench.runner.request import RunSpec

SCORE_VERSION = 2
STRICTER_IOUS = tuple(percent / 100 for percent in range(55, 100, 5))

_Images = Iterator[tuple[Objects, list[Detections]]]


@dataclass(frozen=True)
class OrientedScoring:
    classes: tuple[str, ...]
    rule: Rule

    def matched(self, images: _Images, other_ious: Sequence[float] = ()) -> Evaluator:
        evaluator = Evaluator(self.classes, self.rule, other_ious)
        for objects, (detections,) in images:
            evaluator.add(detections, objects)
        return evaluator

    def metrics(self, images: _Images) -> dict[str, float]:
        evaluator = self.matched(images, STRICTER_IOUS)
        summary, maps = evaluator.summary(), evaluator.maps()
        return {
            "map": 100 * summary.map,
            "map@0.75": 100 * maps[0.75],
            "map@0.5:0.95": 100 * fmean(maps.values()),
            **{f"ap/{name}": 100 * ap for name, ap in summary.per_class.items()},
        }


@dataclass(frozen=True)
class ZeroShotScoring:
    seen: tuple[str, ...]
    unseen: tuple[str, ...]
    tolerated: tuple[str, ...]
    ap: ApKind

    def matched(self, images: _Images) -> ZeroShotEvaluator:
        evaluator = ZeroShotEvaluator(self.seen, self.unseen, self.ap)
        barred = [label for label, name in enumerate(self.seen) if name not in self.tolerated]
        for objects, (everything, unseen_only) in images:
            in_zsd = len(objects) and not np.isin(objects.labels, barred).any()
            evaluator.add(everything, unseen_only if in_zsd else None, objects)
        return evaluator

    def metrics(self, images: _Images) -> dict[str, float]:
        return self.matched(images).metrics()


Scoring = OrientedScoring | ZeroShotScoring


def scoring_for(spec: RunSpec, test: EvaluationSet) -> Scoring:
    if zero_shot := spec.protocol.zero_shot:
        seen, unseen = split_classes(test.classes, zero_shot.unseen)
        return ZeroShotScoring(
            seen, unseen, split_classes(seen, zero_shot.zsd_tolerates)[1], spec.settings.ap
        )
    return OrientedScoring(test.classes, Rule(spec.settings.geometry, spec.settings.ap))


def score_inputs(test: EvaluationSet, scoring: Scoring) -> dict[str, Any]:
    return {"labels": test.labels_digest, "scoring": asdict(scoring)}


def score_job(predictions: Sequence[Job], test: EvaluationSet, scoring: Scoring, title: str) -> Job:
    def work(jobs: Sequence[Job], context: Context) -> None:
        with context.monitor.bar(jobs[0].title, len(jobs)) as advance:
            for job in jobs:
                folders = [context.folder(needed) for needed in job.needs]
                context.finish(job, scoring.metrics(stored_images(folders, test)))
                advance(1)

    inputs = score_inputs(test, scoring)
    return Job(
        "score",
        SCORE_VERSION,
        inputs,
        f"Scoring {title} on {test.name}",
        work,
        needs=tuple(predictions),
        group=digest([[job.name for job in predictions[0].needs], predictions[0].group, inputs]),
        paths={"labels": str(test.dataset.root)},
    )


def stored_images(folders: Sequence[Path], test: EvaluationSet) -> _Images:
    """Each image's objects, with its detections from each folder of predictions."""
    stored = map(read_predictions, folders)
    for (key, objects), *found in zip(test.truth(), *stored, strict=True):
        assert all(key == other for other, _ in found)
        yield objects, [detections for _, detections in found]
