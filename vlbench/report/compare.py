"""`vlbench compare`: the difference in mAP between two methods, with its intervals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vlbench.errors import VlbenchError
from vlbench.metrics.evaluator import ApKind, Evaluator
from vlbench.parallel import prefetch, usable_cores
from vlbench.progress import Monitor
from vlbench.report.entries import ONE_MODEL, seeds_text
from vlbench.report.evidence import Evidence
from vlbench.report.pairs import Pair, find_pair
from vlbench.report.runs import Protocol, load_runs
from vlbench.report.stale import current
from vlbench.results.store import Store
from vlbench.runner.evaluation_set import EvaluationSet
from vlbench.runner.scoring import stored_images
from vlbench.stats.bootstrap import Counts, draw_counts, resampled_maps, resampled_zero_shot
from vlbench.stats.intervals import Interval, percentile_interval, t_interval
from vlbench.stats.means import whole_means
from vlbench.workspace import Workspace

FEWEST_RESAMPLES = 100
# A thread holds all the detections of one cell, which can take half a gigabyte.
_MOST_THREADS = 8
_ON_ELEVEN_POINTS = (
    "11-point AP jumps where a class's recall crosses a tenth, which can make the interval over images "
    "miss more often. To check, run both again with --set ap=area, which only rescores."
)


@dataclass(frozen=True)
class Difference:
    """In points of mAP, as means over the shared seeds."""

    a: float
    b: float
    difference: float
    """`a` minus `b`."""
    over_images: Interval
    """95%, for these trained models on other images of the same kind."""
    over_seeds: Interval | None
    """95%, for other seeds on these images. One seed has none, and nor have two untrained rows."""
    by_seed: dict[int, float]


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    protocol: Protocol
    seeds: tuple[int, ...]
    resamples: int
    differences: dict[str, Difference]
    """By the tables' column keys: `id_map`, `ood_map`, the other means, and each condition.

    Zero-shot rows have `zsd/map` and `gzsd/map/seen`, `unseen` and `hm`, after any condition and a slash.
    """
    notes: tuple[str, ...]
    """What must be said beside the numbers."""


def compare(
    a: str,
    b: str,
    workspace: Workspace | Path | str | None = None,
    *,
    benchmark: str | None = None,
    dataset: str | None = None,
    preset: str | None = None,
    settings: Sequence[str] = (),
    resamples: int = 1000,
    monitor: Monitor | None = None,
) -> Comparison:
    """A paired bootstrap of `a` minus `b`. Each is a method's name, and then any settings of its own.

    `benchmark`, `dataset`, `preset` and the shared `settings` (as `KEY=VALUE`) choose among protocols.
    """
    if resamples < FEWEST_RESAMPLES:
        raise VlbenchError(
            f"{resamples} resamples cannot place a 95% interval. Use {FEWEST_RESAMPLES} or more."
        )
    workspace = Workspace.at(workspace)
    runs, stale = current(load_runs(Store(workspace.results)))
    try:
        pair = find_pair(runs, a, b, {"benchmark": benchmark, "dataset": dataset, "preset": preset}, settings)
    except VlbenchError as error:
        raise VlbenchError("\n".join([str(error), *stale])) from None
    evidence = Evidence(workspace, pair.runs[0])
    maps = _resampled(pair, evidence, resamples, monitor or Monitor())
    means = {key: np.mean([maps[name] for name in names], axis=0) for key, names in whole_means(maps).items()}
    keys = dict.fromkeys([*(key for key in ("id_map", "ood_map") if key in maps | means), *means, *maps])
    differences = {key: _difference((means | maps)[key], pair) for key in keys}
    notes = _notes(pair, resamples, evidence.ap)
    return Comparison(a, b, pair.protocol, pair.seeds, resamples, differences, notes)


def _resampled(
    pair: Pair, evidence: Evidence, resamples: int, monitor: Monitor
) -> dict[str, NDArray[np.float64]]:
    """By column: mAP by method, seed and resample. Resample 0 is the test set as it is."""
    rng, counts, work = np.random.default_rng(0), {}, []
    for run in pair.runs:
        for cell, _ in run.scored:
            if (cell.dataset, cell.condition) in pair.cells:
                test, scoring = evidence.labels(cell)
                # One draw for each test set, whatever the method, seed or condition. That is the pairing.
                if cell.dataset not in counts:
                    counts[cell.dataset] = _scene_counts(test, resamples, rng)
                work.append((run, cell, test, scoring, evidence.predictions(run, cell)))

    def one(index: int) -> dict[str, NDArray[np.float64]]:
        run, cell, test, scoring, folders = work[index]
        matched = scoring.matched(stored_images(folders, test))
        if isinstance(matched, Evaluator):
            return {run.column(cell): resampled_maps(matched, counts[test.name])}
        prefix = "" if cell.condition == "clean" else f"{cell.condition}/"
        return {prefix + key: maps for key, maps in resampled_zero_shot(matched, counts[test.name]).items()}

    maps = defaultdict(list)
    with monitor.bar("Resampling", len(work)) as advance:
        for found in prefetch(one, range(len(work)), min(usable_cores(), _MOST_THREADS)):
            for key, values in found.items():
                maps[key].append(100 * values)
            advance(1)
    return {key: np.reshape(values, (2, len(pair.seeds), -1)) for key, values in maps.items()}


def _scene_counts(test: EvaluationSet, resamples: int, rng: np.random.Generator) -> Counts:
    """Tiles that are scored one by one overlap, so a scene's are drawn together."""
    counts = np.insert(draw_counts(len(test.samples), resamples, rng), 0, 1, axis=1)
    tiles = [len(test.tiles(sample)) if test.scores_tiles else 1 for sample in test.samples]
    return np.repeat(counts, tiles, axis=0)


def _difference(maps: NDArray[np.float64], pair: Pair) -> Difference:
    a, b = maps[:, :, 0].mean(axis=1).tolist()
    gaps = maps[0] - maps[1]
    by_seed = gaps[:, 0].tolist()
    return Difference(
        a,
        b,
        a - b,
        percentile_interval(gaps[:, 1:].mean(axis=0)),
        t_interval(by_seed) if pair.seeds_differ else None,
        dict(zip(pair.seeds, by_seed, strict=True)),
    )


def _notes(pair: Pair, resamples: int, ap: ApKind) -> tuple[str, ...]:
    records = [run.record for run in pair.runs]
    over_seeds = (
        "The interval over seeds is Student's, from each seed's difference, and holds the test images fixed."
        if pair.seeds_differ
        else "With one model each, nothing here says how much training again would change the difference."
    )
    notes = [
        *(note for record in records for note in record.protocol_notes),
        *(f"{record.method}: {note}" for record in records for note in record.method_notes),
        *(f"{method}: {ONE_MODEL}" for method in pair.unseeded),
        f"Scores are mAP (%) over {seeds_text(pair.seeds)}.",
        *(
            [f"Left out, as not finished for both methods: {seeds_text(pair.left_out)}."]
            * bool(pair.left_out)
        ),
        f"The interval over images is from {resamples:,} paired resamples of the test images. "
        "It holds the trained models fixed, so it does not cover seeds.",
        over_seeds,
        "Each interval is for its own row, with no correction for looking at many.",
        *[_ON_ELEVEN_POINTS] * (ap == "11-point"),
    ]
    return tuple(dict.fromkeys(notes))
