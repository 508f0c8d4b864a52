"""mAP under many resamples of the test images, from one matching.

Whether a detection is right depends only on its own image. So a resample changes no outcome and no order,
only how many times each detection and object counts.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from vlbench.geometry.jit import kernel
from vlbench.metrics.evaluator import RECALL_STEPS, Evaluator, Ranking
from vlbench.metrics.zero_shot import IOU, ZeroShotEvaluator, harmonic_mean

Counts = NDArray[np.uint8]
"""How many times each image (rows) is in each resample (columns)."""


def draw_counts(images: int, resamples: int, rng: np.random.Generator) -> Counts:
    """Each resample is as many images as there are, drawn with replacement."""
    counts = np.empty((resamples, images), np.uint8)
    for row in counts:
        row[:] = np.bincount(rng.integers(images, size=images), minlength=images)
    return np.ascontiguousarray(counts.T)


def resampled_maps(
    evaluator: Evaluator, counts: Counts, among: Collection[str] | None = None
) -> NDArray[np.float64]:
    """From 0 to 1. A resample leaves out the classes that it has no objects of. With none, it is NaN."""
    total, classes = np.zeros((2, counts.shape[1]))
    for ranking in evaluator.rankings(among):
        objects = _totals(ranking.object_images, counts)
        total += _aps(ranking, counts, np.maximum(objects, 1), evaluator.rule.ap == "area")
        classes += objects > 0
    return np.divide(total, classes, out=np.full_like(total, np.nan), where=classes > 0)


def resampled_zero_shot(evaluator: ZeroShotEvaluator, counts: Counts) -> dict[str, NDArray[np.float64]]:
    """The mAPs that the whole test set has, under the keys of its metrics."""
    groups = {"seen": evaluator.seen, "unseen": evaluator.unseen}
    gzsd = {group: resampled_maps(evaluator.gzsd, counts, names) for group, names in groups.items()}
    gzsd["hm"] = harmonic_mean(gzsd["seen"], gzsd["unseen"])
    maps = {f"gzsd/map/{group}": values for group, values in gzsd.items() if not np.isnan(values).all()}
    if not evaluator.zsd[IOU].has_objects:
        return maps
    return {"zsd/map": resampled_maps(evaluator.zsd[IOU], counts[evaluator.in_zsd]), **maps}


def _aps(ranking: Ranking, counts: Counts, objects: NDArray[np.int32], area: bool) -> NDArray[np.float64]:
    # Detections below the last hit change no AP, and are often most of them.
    end = np.flatnonzero(ranking.hits)[-1] + 1 if ranking.hits.any() else 0
    images, hits = ranking.images[:end], ranking.hits[:end]
    if area:
        return _sweep(images, hits, counts, np.zeros((0, len(objects)), np.int32)) / objects
    # The fewest hits that reach each step, by the evaluator's comparison. The product may be one short.
    needed = np.floor(RECALL_STEPS[:, None] * objects)
    needed += needed / objects < RECALL_STEPS[:, None]
    return _sweep(images, hits, counts, np.maximum(needed, 1).astype(np.int32)) / len(RECALL_STEPS)


@kernel
def _totals(images: NDArray[np.int32], counts: Counts) -> NDArray[np.int32]:
    """How many of the things in these images each resample has."""
    totals = np.zeros(counts.shape[1], np.int32)
    for image, things in enumerate(np.bincount(images).astype(np.int32)):
        if things:
            row = counts[image]
            for k in range(len(row)):
                totals[k] += things * row[k]
    return totals


@kernel
def _sweep(
    images: NDArray[np.int32], hits: NDArray[np.bool_], counts: Counts, needed: NDArray[np.int32]
) -> NDArray[np.float64]:
    """Each resample's sum of interpolated precision at its `needed` hits, or without those at every hit.

    It goes from the worst detection to the best, for all resamples at once, so that the loops use SIMD.
    """
    size = counts.shape[1]
    seen, found = _totals(images, counts), _totals(images[hits], counts)
    best, sums = np.zeros(size), np.zeros(size)
    # Each resample's highest step that is yet to be passed, and the hit that reaches it. 0 means none.
    step, target = np.full(size, -1), np.zeros(size, np.int32)
    for level in range(len(needed)):
        for k in range(size):
            if needed[level, k] <= found[k]:
                step[k], target[k] = level, needed[level, k]
    for i in range(len(images) - 1, -1, -1):
        row = counts[images[i]]
        if hits[i]:
            passed = False
            for k in range(size):
                best[k] = max(best[k], found[k] / max(seen[k], 1))
                found[k] -= row[k]
                passed |= found[k] < target[k]
            if not len(needed):
                for k in range(size):
                    sums[k] += row[k] * best[k]
            elif passed:
                for k in range(size):
                    while found[k] < target[k]:
                        sums[k] += best[k]
                        step[k] -= 1
                        target[k] = needed[step[k], k] if step[k] >= 0 else 0
        for k in range(size):
            seen[k] -= row[k]
    return sums
