"""The test pass: one sweep over the images stores the detections of every due condition and head."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from vlbench.boxes import Detections, Image
from vlbench.data.conditions import Condition
from vlbench.data.dataset import Sample
from vlbench.data.tiles import merge_tiles
from vlbench.errors import VlbenchError
from vlbench.files import digest
from vlbench.jobs import Context, Job
from vlbench.methods.interface import EarlyStarter, Model, Predictor
from vlbench.progress import Advance
from vlbench.results.predictions import read_shard, shard_path, write_shard
from vlbench.runner.evaluation_set import EvaluationSet
from vlbench.runner.patches import patch_batches

PREDICT_VERSION = 1
SHARD_IMAGES = 128
GPU_BATCH = 8

_TileResults = list[tuple[Detections, int, int]]


@dataclass(frozen=True)
class _Part:
    model: Model
    condition: Condition


def predict_job(model: Model, test: EvaluationSet, condition: Condition, title: str) -> Job:
    trunk = model.trunk or model
    # A fault in the user's corruption must not take down the pass over the others.
    apart = [condition.name] * (condition.origin == "custom")
    return Job(
        "predict",
        PREDICT_VERSION,
        {"model": model.inputs, "trunk": trunk.inputs, "precision": "float32", **test.pixels[condition.name]},
        f"Testing {title} on {test.name}",
        _Predict(trunk, test),
        needs=tuple(dict.fromkeys([trunk.job, model.job])),
        group=digest([_identity(trunk), test.clean_pixels, *apart]),
        part=_Part(model, condition),
        gflops=trunk.gflops * test.tile_count,
        paths={"images": str(test.dataset.root)},
    )


@dataclass(frozen=True)
class _Predict:
    trunk: Model
    test: EvaluationSet

    def __call__(self, jobs: Sequence[Job], context: Context) -> None:
        samples = self.test.samples
        shards = [samples[start : start + SHARD_IMAGES] for start in range(0, len(samples), SHARD_IMAGES)]
        due = [
            [job for job in jobs if not _is_whole(shard_path(context.folder(job), index))]
            for index in range(len(shards))
        ]
        sizes = [sum(len(self.test.tiles(sample)) for sample in shard) for shard in shards]
        total = sum(sizes) * len(jobs)
        remaining = sum(size * len(shard_jobs) for size, shard_jobs in zip(sizes, due, strict=True))
        sweep = Sweep(self.trunk, self.test, jobs, context)
        rows = len({job.title for job in jobs})
        title = jobs[0].title if rows == 1 else f"Testing {rows} rows on {self.test.name}"
        with context.monitor.bar(title, total, total - remaining) as advance:
            for index, (shard, shard_jobs) in enumerate(zip(shards, due, strict=True)):
                for job, found in sweep.detect(shard, shard_jobs, advance).items():
                    write_shard(shard_path(context.folder(job), index), found)
        for job in jobs:
            context.finish(job)


class Sweep:
    """A loaded trunk, and the heads that jobs put on it."""

    def __init__(self, trunk: Model, test: EvaluationSet, jobs: Sequence[Job], context: Context) -> None:
        self._test = test
        self._trunk = trunk.load(context)
        loaded: dict[str, Predictor] = {}
        self._heads: dict[Job, Predictor] = {}
        for job in jobs:
            if job.part.model.trunk:
                if (key := _identity(job.part.model)) not in loaded:
                    loaded[key] = job.part.model.load(context)
                self._heads[job] = loaded[key]
        # On a CPU a batch gains only on small images, and could change a resumed run's last bits.
        self._batch_size = 1 if context.device == "cpu" else GPU_BATCH

    def detect(
        self, samples: Sequence[Sample], jobs: Sequence[Job], advance: Advance
    ) -> dict[Job, dict[str, Detections]]:
        by_pixels: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            by_pixels[digest(job.inputs["condition"])].append(job)
        viewers = list(by_pixels.values())
        conditions = [alike[0].part.condition for alike in viewers]
        found: dict[Job, dict[str, _TileResults]] = defaultdict(lambda: defaultdict(list))
        batches = patch_batches(self._test, samples, conditions, self._batch_size)
        started = ((batch, self._start([patch.pixels for patch in batch])) for batch in batches)
        # The device already has the next batch while this one is finished on the host.
        for (batch, parts), _ in pairwise(chain(started, [([], [])])):
            outputs = [output for finish in parts for output in finish()]
            for patch, output in zip(batch, outputs, strict=True):
                key = self._test.scored_id(patch.sample, patch.tile)
                for job in viewers[patch.condition]:
                    detections = self._heads[job].predict([output])[0] if job in self._heads else output
                    found[job][key].append((detections, patch.tile.x, patch.tile.y))
                    advance(1)
        return {
            job: {key: merge_tiles(parts) if len(parts) > 1 else parts[0][0] for key, parts in images.items()}
            for job, images in found.items()
        }

    def _start(self, images: list[Image]) -> list[Callable[[], list[Any]]]:
        """Halves the batch, for good, each time that the GPU runs out of memory."""
        import torch

        parts: list[Callable[[], list[Any]]] = []
        while batch := images[: self._batch_size]:
            try:
                if isinstance(self._trunk, EarlyStarter):
                    parts.append(self._trunk.start(batch))
                else:
                    parts.append(self._trunk.predict(batch).copy)
                images = images[len(batch) :]
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self._batch_size = len(batch) // 2
        return parts


def _identity(model: Model) -> str:
    return digest([model.job.name, model.inputs])


def _is_whole(shard: Path) -> bool:
    try:
        return shard.exists() and bool(read_shard(shard))
    except VlbenchError:
        return False
