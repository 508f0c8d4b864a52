"""What the user asks for, resolved into one specification for each method and seed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from pydantic import JsonValue

from vlbench.corruptions.custom import CustomCorruption
from vlbench.data.catalogue import base_name
from vlbench.errors import VlbenchError, unknown_name
from vlbench.methods.info import MethodInfo
from vlbench.methods.registry import METHODS, get_method
from vlbench.protocols import Protocol, built_in_protocols, load_protocol
from vlbench.settings import PRESETS, Preset, Section, Settings, change, condition_names
from vlbench.tables.catalogue import get_table
from vlbench.tables.spec import Row

DEFAULT_BENCHMARKS = {"few-shot": "dior-c", "zero-shot": "zsd-dior"}

Named = TypeVar("Named", MethodInfo, CustomCorruption)


@dataclass(frozen=True)
class Request:
    """The arguments of `vlbench run`. Give `methods` or `table`. docs/adding-a-method.md has their forms."""

    methods: Sequence[str] = ()
    table: str | None = None
    benchmark: str | Path | None = None
    dataset: str | None = None
    preset: Preset = "paper"
    seeds: Sequence[int] = (0,)
    settings: Mapping[str, Any] = field(default_factory=dict)
    corruptions: Sequence[str] = ()
    """The user's own, which are tested as well as the setting `conditions`."""


@dataclass(frozen=True)
class RunSpec:
    method: MethodInfo
    protocol: Protocol
    dataset: str
    preset: Preset
    seed: int
    settings: Settings
    sections: Mapping[type[Section], Section]
    variant: dict[str, JsonValue]
    profile: bool
    benchmark_file: str | None
    """If it is not built in."""
    corruptions: tuple[CustomCorruption, ...] = ()
    """Each has a cell, which is filled if `settings.conditions` names it."""

    @property
    def aliases(self) -> Mapping[str, str]:
        return self.protocol.target.classes if self.protocol.target else {}

    @property
    def title(self) -> str:
        own = ", ".join(f"{key}={value}" for key, value in self.variant.items() if "." in key)
        return f"{self.method.name} ({own})" if own else self.method.name

    @property
    def row(self) -> dict[str, Any]:
        """What tells its record in `results/` from the others."""
        names = {"benchmark": self.protocol.name, "dataset": self.dataset, "method": self.method.name}
        return {**names, "variant": self.variant, "preset": self.preset, "seed": self.seed}


def resolve(request: Request) -> tuple[list[RunSpec], list[str]]:
    """The specifications, and the methods of a table that this version does not have."""
    if bool(request.methods) == bool(request.table):
        raise VlbenchError("Give either --method or --table. `vlbench methods` lists the methods.")
    if request.preset not in PRESETS:
        raise unknown_name("preset", request.preset, PRESETS)
    if not request.seeds or not all(0 <= seed < 2**32 for seed in request.seeds):
        raise VlbenchError("Seeds are whole numbers from 0, as in --seeds 0,1,2.")
    table = get_table(request.table) if request.table else None
    methods = METHODS if table else _by_name(get_method(str(name)) for name in request.methods)
    rows = table.rows if table else [Row(name) for name in methods]
    absent = [row.method for row in rows if row.method not in methods]
    rows = [row for row in rows if row.method in methods]
    _check_keys(request.settings, [methods[row.method] for row in rows])
    corruptions = _by_name(map(CustomCorruption.find, request.corruptions))
    for corruption in corruptions.values():
        corruption.function  # noqa: B018 (a mistake in it shows now, and not after training)
    protocols = cache(load_protocol)
    specs: list[RunSpec] = []
    for seed in request.seeds:
        for row in rows:
            task = "zero-shot" if methods[row.method].group == "zero-shot" else "few-shot"
            usual = table.benchmark if table else DEFAULT_BENCHMARKS[task]
            protocol = protocols(request.benchmark or row.benchmark or usual)
            if protocol.task != task:
                raise VlbenchError(
                    f"{row.method} is for {task} benchmarks, such as {DEFAULT_BENCHMARKS[task]}, "
                    f"and {protocol.name} is {protocol.task}."
                )
            if corruptions and protocol.target:
                raise VlbenchError(f"{protocol.name} tests on clean images only. Leave out --corruption.")
            profile = bool(table and table.profile)
            spec = _specify(request, methods[row.method], row, protocol, seed, profile, corruptions)
            if spec not in specs:
                specs.append(spec)
    return specs, absent


def resolve_data(request: Request, zero_shot: bool = False) -> list[RunSpec]:
    """For a request that names no method: each seed's images, which all methods of a task share."""
    return resolve(replace(request, methods=["faster-rcnn+descreg" if zero_shot else "retinanet"]))[0]


def _by_name(found: Iterable[Named]) -> dict[str, Named]:
    named: dict[str, Named] = {}
    for each in found:
        if (first := named.setdefault(each.name, each)) != each:
            raise VlbenchError(
                f"{first.argument} and {each.argument} have the same name. Put another before one's `=`."
            )
    return named


def _specify(
    request: Request,
    method: MethodInfo,
    row: Row,
    protocol: Protocol,
    seed: int,
    profile: bool,
    corruptions: Mapping[str, CustomCorruption],
) -> RunSpec:
    changes, only_own = {**request.settings, **row.settings}, False
    if "conditions" in request.settings:
        asked = condition_names(request.settings["conditions"])
        built_in = [name for name in asked if name not in corruptions]
        only_own = bool(asked) and not built_in
        changes["conditions"] = "all" if only_own else built_in
    settings, variant = change(Settings, {**protocol.settings, **PRESETS[request.preset]}, changes)
    settings = settings.model_copy(
        update={"conditions": (*(() if only_own else settings.conditions), *corruptions)}
    )
    # Choosing conditions only chooses which cells of the same row to fill.
    variant.pop("conditions", None)
    sections = {}
    for prefix, kind in _sections(method).items():
        sections[kind], own = change(kind, {}, changes, f"{prefix}.")
        variant |= own
    dataset = base_name(request.dataset or protocol.dataset)
    variant = dict(sorted(variant.items()))
    file = None if protocol.name in built_in_protocols() else str(Path(str(request.benchmark)).resolve())
    own_corruptions = tuple(corruptions.values())
    return RunSpec(
        method,
        protocol,
        dataset,
        request.preset,
        seed,
        settings,
        sections,
        variant,
        profile,
        file,
        own_corruptions,
    )


def _sections(method: MethodInfo) -> dict[str, type[Section]]:
    return {prefix: resolve_name(path) for prefix, path in method.sections.items()}


def _keys(methods: Sequence[MethodInfo]) -> list[str]:
    sections = {prefix: kind for method in methods for prefix, kind in _sections(method).items()}
    own = [f"{prefix}.{name}" for prefix, kind in sections.items() for name in kind.setting_names()]
    return Settings.setting_names() + own


def _check_keys(changes: Mapping[str, Any], methods: Sequence[MethodInfo]) -> None:
    for key in sorted(changes.keys() - set(_keys(methods))):
        known = _keys(list(METHODS.values()))
        if key in known:
            raise VlbenchError(f"None of the chosen methods has the setting '{key}'. Leave it out.")
        raise unknown_name("setting", key, known)
