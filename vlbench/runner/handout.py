"""`vlbench run --write`: the draws and test images of a request, stored for another tool."""

from collections.abc import Iterable
from pathlib import Path

from vlbench.data.dataset import Sample
from vlbench.data.export import export
from vlbench.errors import VlbenchError, file_error
from vlbench.files import absolute, write_text
from vlbench.methods.custom.prediction_files import DRAW_FILE, seed_folder
from vlbench.progress import Monitor
from vlbench.runner.inputs import InputCache
from vlbench.runner.request import Request, resolve_data
from vlbench.workspace import Workspace


def write_handout(
    request: Request,
    folder: Path | str,
    workspace: Workspace | Path | str | None = None,
    monitor: Monitor | None = None,
) -> list[Path]:
    """Return the lists and the folder of images that were written. `request` names no method."""
    if request.methods or request.table:
        raise VlbenchError("--write stores images and runs nothing. Leave out --method and --table.")
    folder, shared = absolute(folder), InputCache(Workspace.at(workspace))
    specs = resolve_data(request)
    tests, written = shared.inputs(specs[0]).tests, []
    for test in tests:
        if folder.resolve().is_relative_to(test.dataset.root.resolve()):
            raise file_error(
                folder, f"{test.dataset.root} is only ever read. Give --write a folder outside it."
            )
    for test in tests:
        chosen = (each for each in test.conditions if each.name in specs[0].settings.conditions)
        if corrupted := [each for each in chosen if each.origin != "clean"]:
            export(folder, test.samples, corrupted, monitor, replacing=False)
            written.append(folder / "Corruption")
        written.append(_write_list(folder / f"test-{test.dataset.name}.txt", test.samples))
    for spec in specs:
        draw = shared.inputs(spec).training.samples
        written.append(_write_list(seed_folder(folder, spec.seed) / DRAW_FILE, draw))
    return written


def _write_list(path: Path, samples: Iterable[Sample]) -> Path:
    write_text(path, "".join(f"{sample.path}\n" for sample in samples))
    return path
