"""A comparison of two methods, for the terminal."""

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table

from vlbench.report.compare import Comparison
from vlbench.report.formats.terminal import plain
from vlbench.stats.intervals import Interval
from vlbench.stats.means import FAMILY_MEANS

_MEANS = {
    "id_map": "ID (clean)",
    "ood_map": "OoD",
    "corruptions_map": "C19",
    **FAMILY_MEANS,
    "zsd/map": "ZSD",
    "gzsd/map/seen": "GZSD seen",
    "gzsd/map/unseen": "GZSD unseen",
    "gzsd/map/hm": "GZSD HM",
}
_HEADINGS = ("A", "B", "A - B", "95% over\nimages", "95% over\nseeds")


def comparison_renderables(comparison: Comparison) -> list[RenderableType]:
    numbers = (Column(heading, justify="right", overflow="fold") for heading in _HEADINGS)
    grid = Table(
        Column(overflow="fold"), *numbers, box=box.SIMPLE_HEAD, show_edge=False, padding=0, pad_edge=False
    )
    last_mean = [key for key in comparison.differences if key in _MEANS][-1:]
    for key, row in comparison.differences.items():
        scores = f"{row.a:.2f}", f"{row.b:.2f}", f"{row.difference:+z.2f}"
        intervals = map(_interval, (row.over_images, row.over_seeds))
        grid.add_row(plain(_MEANS.get(key, key)), *scores, *intervals, end_section=key in last_mean)
    title = plain(f"A is {comparison.a}, and B is {comparison.b}", "bold")
    return [title, grid, "", plain(" ".join([comparison.protocol.sentence, *comparison.notes]))]


def _interval(interval: Interval | None) -> str:
    return f" {interval[0]:+z.2f} to {interval[1]:+z.2f}" if interval else ""
