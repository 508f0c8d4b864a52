"""Finds the runs of two rows that can be compared: one protocol, the same seeds and the same cells."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vlbench.corruptions.names import CONDITIONS
from vlbench.errors import VlbenchError, unknown_name
from vlbench.report.entries import seeds_text
from vlbench.report.runs import Protocol, Run, assignments, one_model


@dataclass(frozen=True)
class Pair:
    protocol: Protocol
    seeds: tuple[int, ...]
    runs: list[Run]
    """The first row's in the order of `seeds`, and then the second's."""
    cells: set[tuple[str, str]]
    """The datasets and conditions that all of those have a score for."""
    left_out: set[int]
    """Seeds that only one row has, or that have fewer cells."""

    @property
    def unseeded(self) -> list[str]:
        """The methods whose seeds are all one model."""
        rows = self.runs[: len(self.seeds)], self.runs[len(self.seeds) :]
        return [row[0].record.method for row in rows if one_model(row)]

    @property
    def seeds_differ(self) -> bool:
        return len(self.seeds) > 1 and len(self.unseeded) < 2


def find_pair(
    runs: list[Run], a: str, b: str, chosen: Mapping[str, str | None], settings: Sequence[str]
) -> Pair:
    """`chosen` holds the fields of the protocol that the user gave."""
    rows: dict[str, dict[Protocol, dict[int, Run]]] = defaultdict(lambda: defaultdict(dict))
    for run in runs:
        if run.scored:
            name = " ".join([run.record.method, *assignments(run.row_settings())])
            rows[name][run.protocol()][run.record.seed] = run
    if not rows:
        raise VlbenchError("There are no finished results to compare. Make some with `vlbench run`.")
    first, second = (rows[_row_name(text, list(rows))] for text in (a, b))
    if first is second:
        raise VlbenchError(f"Both rows are {a}. Name two different ones.")
    protocol = _protocol(sorted(first.keys() & second.keys()), chosen, settings)
    return _pair(protocol, first[protocol], second[protocol])


def _row_name(text: str, names: list[str]) -> str:
    """Settings may come in any order."""
    for name in names:
        if sorted(name.split()) == sorted(text.split()):
            return name
    raise unknown_name("row among the finished results", text, names)


def _protocol(shared: list[Protocol], chosen: Mapping[str, str | None], settings: Sequence[str]) -> Protocol:
    if not shared:
        raise VlbenchError(
            "These rows share no benchmark, dataset, preset and settings. Run both with the same."
        )
    fitting = [
        protocol
        for protocol in shared
        if all(value in (None, getattr(protocol, key)) for key, value in chosen.items())
        and set(settings) <= set(protocol.settings)
    ]
    # Otherwise the default settings could not be chosen once others had been run.
    fitting = [protocol for protocol in fitting if set(protocol.settings) == set(settings)] or fitting
    if len(fitting) != 1:
        problem = "in several ways" if fitting else "in other ways than that"
        options = [f"  {shlex.join(protocol.options())}" for protocol in fitting or shared]
        raise VlbenchError("\n".join([f"These rows were run {problem}. Choose with one of:", *options]))
    return fitting[0]


def _pair(protocol: Protocol, first: dict[int, Run], second: dict[int, Run]) -> Pair:
    def cells(run: Run) -> set[tuple[str, str]]:
        return {(cell.dataset, cell.condition) for cell, _ in run.scored}

    shared = {seed: cells(first[seed]) & cells(second[seed]) for seed in sorted(first.keys() & second.keys())}
    if not any(shared.values()):
        raise VlbenchError(
            f"These rows share no seed and condition: one has {seeds_text(first)}, and the other "
            f"{seeds_text(second)}. Run both with the same --seeds and conditions."
        )
    # As in the tables, no seed is left out for want of a user's own condition.
    built_in = {
        seed: {cell for cell in found if cell[1] in CONDITIONS} for seed, found in shared.items() if found
    }
    fullest = max(built_in.values(), key=len)
    seeds = tuple(seed for seed in built_in if built_in[seed] == fullest)
    common = set.intersection(*(shared[seed] for seed in seeds))
    runs = [row[seed] for row in (first, second) for seed in seeds]
    return Pair(protocol, seeds, runs, common, {*first, *second} - set(seeds))
