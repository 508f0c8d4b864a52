"""Checking every file of a dataset, and counting what it holds."""

from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from vlbench.data.dataset import Dataset, Sample
from vlbench.data.index import BadFilesError
from vlbench.data.label_records import stated_size
from vlbench.data.labels import Boxes
from vlbench.geometry.convert import quad_areas


@dataclass(frozen=True)
class SplitSummary:
    images: int
    objects: int | None
    """None if the split has no labels."""
    per_class: dict[str, int]


@dataclass
class Survey:
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    splits: dict[str, SplitSummary] = field(default_factory=dict)
    oddities: Counter[str] = field(default_factory=Counter)
    """Counts of what is unusual but usable, by a phrase that says what is done with it."""
    problems: list[str] = field(default_factory=list)


def survey(dataset: Dataset) -> Survey:
    found = Survey()
    for split in dataset.ids:
        kinds = [boxes for boxes in get_args(Boxes) if dataset.has_labels(split, boxes)]
        for boxes in kinds or [None]:
            try:
                samples = dataset.samples(split, boxes) if boxes else dataset.images(split)
            except BadFilesError as error:
                found.problems += error.problems
                continue
            if boxes:
                found.oddities += _label_oddities(dataset, split, boxes, samples)
            if split not in found.samples:
                found.samples[split], found.splits[split] = samples, _summary(samples, dataset.classes)
        found.problems += dataset.index.damaged_images(split, dataset.image_files(split)[0])
    found.oddities += _split_oddities(dataset, found.samples) + dataset.layout.oddities()
    return found


def _summary(samples: list[Sample], classes: tuple[str, ...]) -> SplitSummary:
    labels = [sample.objects.labels for sample in samples if sample.objects is not None]
    if not labels:
        return SplitSummary(len(samples), None, {})
    counts = np.bincount(np.concatenate(labels), minlength=len(classes)).tolist()
    return SplitSummary(len(samples), sum(counts), dict(zip(classes, counts, strict=True)))


def _label_oddities(dataset: Dataset, split: str, boxes: Boxes, samples: list[Sample]) -> Counter[str]:
    records, _ = dataset.label_records(split, boxes)
    backgrounds = len(records.keys() - dataset.layout.label_files(split, boxes).keys())
    empty = flat = outside = wrong_size = 0
    for sample in samples:
        wrong_size += stated_size(records[sample.id]) not in (None, (sample.height, sample.width))
        if not sample.objects:
            empty += 1
            continue
        quads = sample.objects.quads
        flat += int((quad_areas(quads) == 0).sum())
        outside += int(((quads < 0) | (quads > [sample.width, sample.height] * 4)).any(axis=1).sum())
    return Counter(
        {
            f"{boxes} boxes with no area (left out of training)": flat,
            f"{boxes} boxes with a corner outside the image (kept)": outside,
            f"{boxes} label files that state a wrong image size (the pixels are trusted)": wrong_size,
            f"{boxes} label files with no objects (kept)": empty - backgrounds,
            "images with no label file (kept, as having no objects)": backgrounds,
        }
    )


def _split_oddities(dataset: Dataset, samples: dict[str, list[Sample]]) -> Counter[str]:
    listed = {key for ids in dataset.ids.values() for key in ids}
    present = {key for split in dataset.ids for key in dataset.layout.image_files(split)}
    counts = Counter({"images with no label file or in no split (left out)": len(present - listed)})
    for used in ("train", "val"):
        digests = {sample.image_digest for sample in samples.get(used, [])}
        for split in sorted(samples.keys() - {"train", used}):
            phrase = f"{split} images that are also in {used} (not trained on when this split is tested)"
            counts[phrase] = sum(sample.image_digest in digests for sample in samples[split])
    return counts
