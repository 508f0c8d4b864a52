"""The training images and test sets of a run, shared by every run that asks for the same."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from vlbench.corruptions.names import CONDITIONS
from vlbench.data.catalogue import base_name
from vlbench.data.classes import class_key
from vlbench.data.conditions import UserCorruption, conditions
from vlbench.data.dataset import Dataset, Sample, open_dataset, with_classes
from vlbench.data.draw import Draw, draw_shots
from vlbench.data.labels import Boxes
from vlbench.errors import VlbenchError, unknown_name
from vlbench.files import digest
from vlbench.methods.training.examples import Place, TrainingSet
from vlbench.runner.evaluation_set import EvaluationSet
from vlbench.runner.request import RunSpec
from vlbench.workspace import Workspace

Made = TypeVar("Made")


@dataclass(frozen=True)
class RunInputs:
    draw: Draw | None
    training: TrainingSet
    training_digest: str
    """The same for every method, including those that are given another kind of box."""
    split_digest: str
    """Likewise of all the images that the draw was made from, and so the same for every seed."""
    tests: list[EvaluationSet]
    test_copies: int
    """How many images of the training splits were left out for being test images too."""
    images: Callable[[str, str], list[Sample]]
    """Of a dataset's split, read once for all runs."""

    def unlabelled(self, test: EvaluationSet) -> list[Sample]:
        """The val images or, where val is tested on or absent, the training images outside the draw."""
        split = "val" if "val" in test.dataset.ids and test.split != "val" else "train"
        tested, spare = (self.images(test.dataset.name, each) for each in (test.split, split))
        drawn = self.training.samples if split == "train" else ()
        barred = {sample.image_digest for sample in (*tested, *drawn)}
        return [sample for sample in spare if sample.image_digest not in barred]


class InputCache:
    def __init__(self, workspace: Workspace) -> None:
        self._open = cache(lambda name: open_dataset(workspace, name))
        self._samples = cache(lambda name, split, boxes: self._open(name).samples(split, boxes))
        self._images = cache(lambda name, split: self._open(name).images(split))
        self._made: dict[str, Any] = {}

    def inputs(self, spec: RunSpec) -> RunInputs:
        settings, place = spec.settings, [spec.protocol.name, spec.dataset]
        built_in = self._once([*place, settings.test_images, settings.severity], lambda: self._tests(spec))
        own = [UserCorruption(each.name, settings.severity, each) for each in spec.corruptions]
        tests = self._once(
            [*place, settings.test_images, settings.severity, [each.identity(()) for each in own]],
            lambda: [replace(test, conditions=[*test.conditions, *own]) for test in built_in],
        )

        def copies(boxes: Boxes) -> set[Path]:
            return self._once([*place, boxes, "copies"], lambda: self._test_copies(spec, boxes))

        def whole(boxes: Boxes) -> TrainingSet:
            return self._once([*place, boxes], lambda: self._training(spec, boxes, copies(boxes)))

        def drawn(boxes: Boxes) -> tuple[Draw | None, TrainingSet]:
            key = [*place, settings.shots, settings.shot_mode, spec.seed, boxes]
            return self._once(key, lambda: _drawn(whole(boxes), spec))

        usual: Boxes = "horizontal" if spec.protocol.zero_shot else "oriented"
        draw, training = drawn("oriented" if spec.method.oriented else usual)
        return RunInputs(
            draw,
            training,
            drawn(usual)[1].digest,
            whole(usual).digest,
            tests,
            len(copies(usual)),
            self._images,
        )

    def _once(self, key: list[Any], make: Callable[[], Made]) -> Made:
        if (name := digest(key)) not in self._made:
            self._made[name] = make()
        return self._made[name]

    def _labelled(self, spec: RunSpec, split: str, boxes: Boxes) -> tuple[tuple[str, ...], list[Sample]]:
        """The classes of the run, with any unseen ones last, and a split of its own dataset in those."""
        own, samples = self._open(spec.dataset).classes, self._samples(spec.dataset, split, boxes)
        if target := spec.protocol.target:
            mapping = target.classes
        elif zero_shot := spec.protocol.zero_shot:
            seen, unseen = split_classes(own, zero_shot.unseen)
            mapping = {name: name for name in seen + unseen}
        else:
            return own, samples
        classes = tuple(dict.fromkeys(mapping.values()))
        return classes, with_classes(samples, own, mapping, classes)

    def _training(self, spec: RunSpec, boxes: Boxes, copies: set[Path]) -> TrainingSet:
        protocol = spec.protocol
        parts = [self._labelled(spec, split, boxes) for split in self._splits(spec)[0]]
        samples = tuple(sample for _, part in parts for sample in part if sample.path not in copies)
        if copies and not samples:
            raise VlbenchError(
                f"Every training image of '{spec.dataset}' is also a test image. "
                "Give the splits different images."
            )
        root = self._open(spec.dataset).root
        training = TrainingSet(parts[0][0], samples, protocol.tiles, dataset=spec.dataset, root=root)
        if protocol.zero_shot:
            training = without_unseen(training, protocol.zero_shot.unseen, protocol.zero_shot.drop_images)
        return training

    def _test_copies(self, spec: RunSpec, boxes: Boxes) -> set[Path]:
        """The training images that a test set has too, unless the protocol means to test on their split."""
        trained, own = self._splits(spec)
        tests = [(spec.dataset, own)]
        if target := spec.protocol.target:
            tests.append((base_name(target.dataset), target.test_split))
        copies: set[Path] = set()
        for test, split in product(tests, trained):
            if test != (spec.dataset, split):
                held_out = {sample.image_digest for sample in self._images(*test)}
                samples = self._samples(spec.dataset, split, boxes)
                copies.update(sample.path for sample in samples if sample.image_digest in held_out)
        return copies

    def _splits(self, spec: RunSpec) -> tuple[list[str], str]:
        """To train on and to test on. Another dataset may lack some that the protocol names."""
        protocol, dataset = spec.protocol, self._open(spec.dataset)
        if spec.dataset == protocol.dataset:
            return list(protocol.train_splits), protocol.test_split
        spare = set(dataset.splits) - {dataset.test_split}
        return [split for split in protocol.train_splits if split in spare] or ["train"], dataset.test_split

    def _tests(self, spec: RunSpec) -> list[EvaluationSet]:
        protocol, split = spec.protocol, self._splits(spec)[1]
        classes, samples = self._labelled(spec, split, "horizontal" if protocol.zero_shot else "oriented")
        names = ("clean",) if protocol.target else CONDITIONS

        def evaluation_set(dataset: Dataset, split: str, samples: list[Sample]) -> EvaluationSet:
            shown = conditions(dataset, names, spec.settings.severity)
            subset = _subset(samples, spec.settings.test_images)
            return EvaluationSet(dataset.name, dataset, split, classes, subset, len(samples), shown)

        tests = [replace(evaluation_set(self._open(spec.dataset), split, samples), tiling=protocol.tiles)]
        if target := protocol.target:
            other = self._open(target.dataset)
            samples = self._samples(target.dataset, target.test_split, "oriented")
            shared = with_classes(samples, other.classes, {name: name for name in classes}, classes)
            name = other.name if spec.dataset == protocol.dataset else f"{spec.dataset}-to-{other.name}"
            tests.append(replace(evaluation_set(other, target.test_split, shared), name=name))
        return tests


def _drawn(training: TrainingSet, spec: RunSpec) -> tuple[Draw | None, TrainingSet]:
    draw, settings = None, spec.settings
    if settings.shots:
        draw = draw_shots(training.samples, training.classes, settings.shots, spec.seed, settings.shot_mode)
        training = replace(training, samples=tuple(draw.samples))
    if not training.examples:
        raise VlbenchError(f"The training images of '{spec.dataset}' hold no objects. Check their labels.")
    return draw, training


def split_classes(
    classes: tuple[str, ...], named: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The classes that are not named and those that are, each in the dataset's order and spelling."""
    keys = {class_key(name): name for name in named}
    for key in keys.keys() - map(class_key, classes):
        raise unknown_name("class in the benchmark", keys[key], classes)
    chosen = tuple(name for name in classes if class_key(name) in keys)
    return tuple(name for name in classes if name not in chosen), chosen


def without_unseen(training: TrainingSet, named: tuple[str, ...], drop_images: bool) -> TrainingSet:
    seen, unseen = split_classes(training.classes, named)
    samples: list[Sample] = []
    places: set[Place] = set()
    for sample in training.samples:
        assert sample.objects is not None
        is_seen = sample.objects.labels < len(seen)
        samples.append(replace(sample, objects=sample.objects[is_seen]))
        if len(hidden := sample.objects[~is_seen]):
            tiles = training.tiling.touched(sample, hidden) if training.tiling else [None]
            places.update((sample.id, tile) for tile in tiles)
    training = replace(
        training, classes=seen, samples=tuple(samples), unseen=unseen, with_unseen=frozenset(places)
    )
    return training.clear_of_unseen() if drop_images else training


def _subset(samples: list[Sample], count: int | None) -> list[Sample]:
    """The same images for every method and seed, chosen by a hash of their ids and kept in order."""
    if count is None or count >= len(samples):
        return samples
    chosen = set(sorted((sample.id for sample in samples), key=digest)[:count])
    return [sample for sample in samples if sample.id in chosen]
