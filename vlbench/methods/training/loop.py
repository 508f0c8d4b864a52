"""The training loop. Every random choice follows from the seed and the step, so resuming changes nothing."""

import csv
import io
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from torch import Tensor

from vlbench.errors import VlbenchError
from vlbench.files import atomic_path, write_text
from vlbench.jobs import Context, Job
from vlbench.methods.training.blueprint import Blueprint
from vlbench.methods.training.network import Network
from vlbench.methods.training.optimiser import make_optimiser, update_average
from vlbench.methods.training.recipe import Recipe
from vlbench.methods.training.views import View
from vlbench.parallel import prefetch, usable_cores

CHECKPOINT_SECONDS = 30
"""Epochs shorter than this share a checkpoint, as writing one would take longer than the epoch."""
LONGEST_UNSAVED_SECONDS = 300
"""Longer epochs are saved part of the way through. An adaptation may have only one."""

ViewMaker = Callable[[int, np.random.Generator], View]
"""From an example's index to its augmented view. It runs on several threads at once."""


def seed_backends(seed: int, step: int) -> None:
    """MMRotate's samplers and initialisers draw from the global generators."""
    state = int(np.random.SeedSequence([seed, step]).generate_state(1)[0])
    torch.manual_seed(state)
    np.random.seed(state)


def initial_network(blueprint: Blueprint, seed: int) -> Network:
    seed_backends(seed, 0)
    network = blueprint.build()
    # Building may draw more or less, depending on what the backend has cached.
    seed_backends(seed, 0)
    network.initialise()
    return network


def can_resume(checkpoint: Path, context: Context) -> bool:
    """A checkpoint is written whole, but a copy of the workspace may have cut it short."""
    if not checkpoint.exists():
        return False
    with suppress(BadZipFile, EOFError), ZipFile(checkpoint) as archive:
        if archive.testzip() is None:
            return True
    context.monitor.say(f"{checkpoint} is damaged, so this training starts again.")
    return False


@dataclass
class _Training:
    network: Network
    optimiser: torch.optim.Optimizer
    average: dict[str, Tensor] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)

    def save(self, path: Path) -> None:
        state = {
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "average": self.average,
            "history": self.history,
        }
        with atomic_path(path) as temporary:
            torch.save(state, temporary)

    def resume(self, path: Path) -> None:
        state = torch.load(path, map_location=self.network.device, weights_only=True)
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.average, self.history = state["average"], state["history"]

    def step(self, views: list[View], recipe: Recipe, total: int) -> None:
        step = len(self.history)
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak_lr"] * recipe.lr_factor(step, total)
        terms = self.network.losses(views, step / total)
        values = torch.stack(list(terms.values()))
        values.sum().backward()
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), recipe.clip_norm or torch.inf)
        self.optimiser.step()
        self.optimiser.zero_grad()
        *numbers, norm_value = torch.cat([values.detach(), norm[None]]).tolist()
        if not np.isfinite([*numbers, norm_value]).all():
            raise VlbenchError(
                f"The loss or its gradient is not finite at step {step + 1}, on images "
                f"{', '.join(view.id for view in views)}. Check their labels, or lower the setting lr."
            )
        self.network.after_step()
        if recipe.average_momentum:
            update_average(self.average, self.network, recipe.average_momentum, step)
        self.history.append(dict(zip(terms, numbers, strict=True)))


def fit(
    network: Network, recipe: Recipe, examples: int, view: ViewMaker, seed: int, job: Job, context: Context
) -> None:
    """Train in place, from the job's checkpoint if it has one, and leave `losses.csv` in its folder."""
    network.to(context.device).train()
    network.prepare_for_training()
    training = _Training(network, make_optimiser(network, recipe, network.rate_factors()))
    checkpoint = context.scratch(job) / "checkpoint.pt"
    if can_resume(checkpoint, context):
        training.resume(checkpoint)
    start, total = len(training.history), recipe.total_steps(examples)

    def load(batch: tuple[int, list[int]]) -> list[View]:
        step, indices = batch
        return [view(index, np.random.default_rng([seed, step, index, 1])) for index in indices]

    batches = prefetch(load, _batches(recipe, examples, seed, start), min(4, usable_cores()))
    saved = time.monotonic()
    with context.monitor.bar(job.title, total, start) as advance:
        for step, views in enumerate(batches, start + 1):
            seed_backends(seed, step)
            training.step(views, recipe, total)
            advance(1)
            epoch_ends = step % recipe.steps_per_epoch(examples) == 0
            if time.monotonic() - saved >= (CHECKPOINT_SECONDS if epoch_ends else LONGEST_UNSAVED_SECONDS):
                training.save(checkpoint)
                saved = time.monotonic()
    if training.average:
        network.load_state_dict({**network.state_dict(), **training.average})
    _write_history(training.history, context.folder(job) / "losses.csv")


def _batches(recipe: Recipe, examples: int, seed: int, start: int) -> Iterator[tuple[int, list[int]]]:
    for step in range(start, recipe.total_steps(examples)):
        epoch, position = divmod(step, recipe.steps_per_epoch(examples))
        if position == 0 or step == start:
            order = np.random.default_rng([seed, epoch]).permutation(examples).tolist()
        yield step, order[position * recipe.batch_size : (position + 1) * recipe.batch_size]


def _write_history(history: list[dict[str, float]], path: Path) -> None:
    text = io.StringIO()
    columns = dict.fromkeys(name for terms in history for name in terms)
    writer = csv.DictWriter(text, ["step", *columns], lineterminator="\n")
    writer.writeheader()
    for step, terms in enumerate(history, 1):
        writer.writerow({"step": step, **{name: f"{value:.5g}" for name, value in terms.items()}})
    write_text(path, text.getvalue())
