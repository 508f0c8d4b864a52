"""How long jobs will take and how much disk they will fill, from finished jobs where there are any."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import mean, median

from vlbench.files import digest
from vlbench.jobs import Job
from vlbench.results.records import JobRecord, RunRecord
from vlbench.results.store import Store
from vlbench.runner import provenance

EFFICIENCY = 0.6
"""A whole detector's rate as a share of one wide convolution's: a little under RetinaNet's on a CPU."""
TELLING_SECONDS = 60
"""A shorter job's time is mostly imports."""

DETECTIONS = 300
DETECTION_BYTES = 38
REGION_BYTES = 2048
NETWORK_BYTES = {"paper": 200e6, "small": 10e6, "smoke": 10e6}


@dataclass(frozen=True)
class Estimate:
    seconds: dict[str, float]
    """On one device, by the `claim` of each group."""
    disk_bytes: float
    basis: list[str]
    """Sentences on what the figures rest on."""


def group_gflops(jobs: Iterable[Job]) -> float:
    """Rows that share a trunk share its pass over each condition."""
    return sum({digest(job.inputs.get("condition", job.name)): job.gflops for job in jobs}.values())


def finished_like(runs: Sequence[RunRecord], store: Store) -> list[JobRecord]:
    """The finished jobs of all runs with these runs' benchmark, data, preset and number of test images."""

    def kind(run: RunRecord) -> tuple[object, ...]:
        return run.benchmark, run.dataset, run.preset, run.variant.get("test_images")

    kinds = set(map(kind, runs))
    jobs = {(job.stage, job.name) for run in store.runs() if kind(run) in kinds for job in run.jobs}
    return [record for key in sorted(jobs) if (record := store.finished(*key))]


def estimate(
    groups: Sequence[Sequence[Job]],
    history: Sequence[JobRecord],
    images: Mapping[str, int],
    preset: str,
    elsewhere: bool,
) -> Estimate:
    """`images` is the size of each predict job's test set. `elsewhere` means on a cluster's devices."""
    seconds, time_basis = _seconds(groups, history, elsewhere)
    size, disk_basis = _disk([job for group in groups for job in group], history, images, preset)
    return Estimate(seconds, size, [*time_basis, *disk_basis])


def measured_seconds(groups: Iterable[Sequence[Job]], device: str) -> float:
    return sum(map(group_gflops, groups)) / (EFFICIENCY * _convolution_gflops_per_second(device))


def in_words(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return "a minute or two"


def _seconds(
    groups: Sequence[Sequence[Job]], history: Sequence[JobRecord], elsewhere: bool
) -> tuple[dict[str, float], list[str]]:
    if not (heavy := [group for group in groups if group_gflops(group)]):
        return {}, []
    timed = [job for job in history if job.provenance.rate and job.provenance.seconds >= TELLING_SECONDS]
    here = provenance.describe_device(provenance.best_device())
    newest = max(timed, key=lambda job: job.provenance.finished, default=None)
    device = newest.provenance.device if elsewhere and newest else here
    rates = defaultdict(list)
    for job in timed:
        if job.provenance.device == device and job.provenance.rate:
            rates[job.stage].append(job.provenance.rate)
    seconds = {
        group[0].claim: group_gflops(group) / median(rates[group[0].stage])
        if group[0].stage in rates
        else measured_seconds([group], provenance.best_device())
        for group in heavy
    }
    stages, basis = {group[0].stage for group in heavy}, []
    if known := stages & rates.keys():
        basis.append(f"Time for {_listed(known)}: from the pace of finished jobs on {device}.")
    if unknown := stages - rates.keys():
        basis.append(
            f"Time for {_listed(unknown)}: multiply-adds at {EFFICIENCY:.0%} of one convolution's rate, "
            f"timed just now on {here}{', not on the cluster' * elsewhere}. That share comes from a CPU, "
            "and reading and corrupting images can hold a GPU well below it."
        )
    if free := {group[0].stage for group in groups} - stages:
        basis.append(f"Time for {_listed(free)} is not counted.")
    return seconds, basis


def _disk(
    jobs: Sequence[Job], history: Sequence[JobRecord], images: Mapping[str, int], preset: str
) -> tuple[float, list[str]]:
    sizes = defaultdict(list)
    for record in history:
        sizes[record.stage].append(sum(record.files.values()))
    usual = {stage: mean(values) for stage, values in sizes.items()}
    total, known, assumed = 0.0, set(), set()
    for job in jobs:
        if job.stage in ("given", "score", "profile"):
            continue
        if job.stage in usual:
            total += usual[job.stage]
            known.add(job.stage)
        elif job.stage == "predict":
            total += images[job.name] * DETECTIONS * DETECTION_BYTES
            assumed.add(f"{DETECTIONS} detections an image")
        elif job.stage == "features":
            total += job.inputs["images"] * job.inputs["regions"] * REGION_BYTES
            assumed.add(f"{REGION_BYTES:,} bytes a cached region")
        else:
            total += NETWORK_BYTES[preset]
            assumed.add(f"{NETWORK_BYTES[preset] / 1e6:.0f} MB a trained network")
    basis = [f"Disk for {_listed(known)}: from the mean size of finished jobs."] * bool(known)
    return total, basis + [f"Disk assumes {_listed(assumed)}."] * bool(assumed)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


@cache
def _convolution_gflops_per_second(device: str) -> float:
    import torch

    batch = 1 if device == "cpu" else 64
    features = torch.ones(batch, 256, 64, 64, device=device).contiguous(memory_format=torch.channels_last)
    weight = torch.ones(256, 256, 3, 3, device=device)
    timings = []
    for _ in range(8):
        start = time.perf_counter()
        torch.nn.functional.conv2d(features, weight, padding=1)[0, 0, 0, 0].item()  # Waits for a GPU.
        timings.append(time.perf_counter() - start)
    return batch * weight.numel() * 64 * 64 / 1e9 / median(timings)
