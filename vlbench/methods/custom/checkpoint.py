"""The plan of a network that was trained elsewhere, and is tested as it is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from vlbench.boxes import Detections, Image
from vlbench.errors import file_error
from vlbench.files import read_text
from vlbench.jobs import Context
from vlbench.methods.custom.classes import DROPPED, labels_for, relabelled, unmatched
from vlbench.methods.custom.given import NOT_ON_THE_DRAW, GivenFile, given_job
from vlbench.methods.interface import MethodPlan, Model, Predictor, Setup
from vlbench.methods.training.network import Network
from vlbench.methods.training.predictor import NetworkPredictor
from vlbench.methods.training.supervised import resize_for
from vlbench.methods.training.views import Resize
from vlbench.weights.load import load_checkpoint, load_state


def read_extras(path: Path) -> dict[str, Any]:
    _, content = load_checkpoint(path)
    return content if isinstance(content, dict) else {"model": content}


def plan_checkpoint(
    setup: Setup,
    file: GivenFile,
    stored_names: Sequence[str],
    outputs: int,
    network: Mapping[str, Any],
    build: Callable[[], Network],
    gflops: float,
) -> MethodPlan:
    """`build` makes a network of `outputs` classes, which `network` determines, around its `detector`."""
    labels, notes = _labels(setup, file.path, stored_names, outputs)
    resize = resize_for(setup)
    job = given_job(setup.method, {"network": network}, [file])

    def load(context: Context) -> Predictor:
        built = build()
        _fill(built.get_submodule("detector"), file.path)
        file.check()
        return _Relabelling(built, resize, context.device, labels)

    model = Model(job, {"resize": asdict(resize), "labels": labels}, load, gflops)
    return MethodPlan(job, lambda shift: model, None, (NOT_ON_THE_DRAW, *notes))


def _labels(setup: Setup, path: Path, stored: Sequence[str], outputs: int) -> tuple[list[int], list[str]]:
    classes, listing = setup.training.classes, path.with_suffix(".classes.txt")
    listed = listing.is_file()
    names = list(filter(None, map(str.strip, read_text(listing).splitlines()))) if listed else list(stored)
    remedy = f"Write {listing}, with a name on a line for each of its {outputs} classes, in its own order"
    if not names:
        raise file_error(path, f"it does not name its classes. {remedy}.")
    if len(names) != outputs:
        problem = f"this names {len(names)} classes, but the network has {outputs}."
        advice = "Give each a line." if listed else "Give the config that it was trained with."
        raise file_error(listing if listed else path, f"{problem} {advice}")
    labels = labels_for(names, classes, setup.aliases)
    lacking = unmatched(classes, labels)
    # A list of the user's own shows that they have compared the names.
    if len(lacking) == len(classes) or (lacking and not listed):
        raise file_error(
            listing if listed else path,
            f"it has no class called {', '.join(lacking)}. Its classes are {', '.join(names)}. "
            f"{remedy}, using the benchmark's names. A class that is then still missing scores 0.",
        )
    notes = [f"It has no class for these, which score 0: {', '.join(lacking)}."] * bool(lacking)
    if dropped := labels.count(DROPPED):
        notes.append(f"The benchmark lacks {dropped} of its {outputs} classes, whose detections are dropped.")
    return labels, notes


def _fill(detector: nn.Module, path: Path) -> None:
    # Outside training, frozen layers included, e2cnn keeps filters that it made from the earlier weights.
    for layer in detector.modules():
        layer.train()
    theirs, ours = load_state(path), detector.state_dict()
    remedy = "so these are not the weights of this network. Give the file that its training saved."
    for name, value in ours.items():
        if name not in theirs and not name.endswith("num_batches_tracked"):
            raise file_error(path, f"it lacks {name}, {remedy}")
        if name in theirs and theirs[name].shape != value.shape:
            shapes = f"{tuple(theirs[name].shape)} and not {tuple(value.shape)}"
            raise file_error(path, f"its {name} is of shape {shapes}, {remedy}")
    # A ResNet-101 has every tensor of a ResNet-50. Buffers that a mode hides are no sign of that.
    modules = dict(detector.named_modules(remove_duplicate=False))
    if spare := [name for name in theirs.keys() - ours.keys() if name.rpartition(".")[0] not in modules]:
        raise file_error(path, f"the network has no place for its {min(spare)}, {remedy}")
    detector.load_state_dict({name: theirs[name] for name in ours if name in theirs}, strict=False)


class _Relabelling(NetworkPredictor):
    def __init__(self, network: Network, resize: Resize, device: str, labels: Sequence[int]) -> None:
        super().__init__(network, resize, device)
        self._labels = labels

    def start(self, images: Sequence[Image]) -> Callable[[], list[Detections]]:
        finish = super().start(images)
        return lambda: [relabelled(found, self._labels) for found in finish()]
