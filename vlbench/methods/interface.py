"""What the runner gives a method, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from vlbench.data.conditions import Condition
from vlbench.data.dataset import Sample
from vlbench.jobs import Context, Job
from vlbench.methods.training.blueprint import Blueprint
from vlbench.methods.training.examples import TrainingSet
from vlbench.settings import Preset, Section, SectionType, Settings
from vlbench.workspace import Workspace


@dataclass(frozen=True)
class Setup:
    """One method and seed. It holds no test data, so nothing that a method learns can depend on them."""

    method: str
    preset: Preset
    seed: int
    settings: Settings
    sections: Mapping[type[Section], Section]
    training: TrainingSet
    workspace: Workspace
    aliases: Mapping[str, str] = field(default_factory=dict)
    """From a class's name in the training data to its name in `training`, where the benchmark renames it."""

    def section(self, kind: type[SectionType]) -> SectionType:
        section = self.sections[kind]
        assert isinstance(section, kind)
        return section


class Predictor(Protocol):
    def predict(self, inputs: Sequence[Any], /) -> list[Any]:
        """One output for each input, which does not depend on the others.

        The inputs are RGB images of one size or, for a model with a trunk, the trunk's outputs for them.
        The outputs are `Detections`, unless the model is a trunk.
        """


@runtime_checkable
class EarlyStarter(Protocol):
    """A predictor that can queue a batch on its device before the last one's outputs are read."""

    def start(self, inputs: Sequence[Any], /) -> Callable[[], list[Any]]: ...


@dataclass(frozen=True)
class Model:
    """A predictor that exists once `job` has finished."""

    job: Job
    inputs: Mapping[str, Any]
    """JSON that, with the job's output, determines the predictions."""
    load: Callable[[Context], Predictor]
    gflops: float
    """Roughly the multiply-adds for one image, for estimates of time."""
    trunk: "Model | None" = None
    """A frozen first part. It runs once on each test image, for all the models that share it."""


@dataclass(frozen=True)
class Shift:
    """What a method that adapts may know of the images it will be tested on."""

    condition: Condition
    unlabelled: Callable[[], Sequence[Sample]]
    """Other images of the test set's dataset, without labels. None is in the draw or tested on."""


@dataclass(frozen=True)
class MethodPlan:
    train: Job
    model: Callable[[Shift], Model]
    """The model to test under a shift. Only methods that adapt look at it."""
    blueprint: Blueprint | None
    """The network that `profile` measures, if vlbench builds one."""
    notes: tuple[str, ...] = ()
    """Departures from the published method, for the table's footnotes."""
    unseen_only: Model | None = None
    """For zero-shot methods, the ZSD model, which masks the seen classes before NMS. `model` is GZSD's."""
    prediction_files: Path | None = None
    """A folder of another tool's detections, which are scored in place of a model's."""
