"""What stands behind a score: its stored predictions, and the workspace's labels and images.

`results/` holds no labels or pixels, so they come from the datasets, checked against the run's digests.
"""

from pathlib import Path

from vlbench.data.conditions import Condition
from vlbench.errors import VlbenchError
from vlbench.files import digest
from vlbench.metrics.evaluator import ApKind
from vlbench.report.advice import run_commands
from vlbench.report.runs import Run
from vlbench.results.records import Cell
from vlbench.results.store import Store
from vlbench.runner.evaluation_set import EvaluationSet
from vlbench.runner.inputs import InputCache
from vlbench.runner.request import Request, resolve_data
from vlbench.runner.scoring import Scoring, score_inputs, scoring_for
from vlbench.workspace import Workspace


class Evidence:
    """For the runs of one protocol, given any of them."""

    def __init__(self, workspace: Workspace, run: Run) -> None:
        self._store, self._run = Store(workspace.results), run
        record = run.record
        shared = {key: value for key, value in record.variant.items() if key not in run.row_settings()}
        # The run's own method may not be installed here.
        request = Request(
            benchmark=record.benchmark_file or record.benchmark,
            dataset=record.dataset,
            preset=record.preset,  # type: ignore[arg-type]
            settings=shared,
        )
        try:
            (self._spec,) = resolve_data(request, run.zero_shot)
            self._tests = {test.name: test for test in InputCache(workspace).inputs(self._spec).tests}
        except VlbenchError as error:
            raise VlbenchError(f"This needs the test data, which results/ does not hold. {error}") from error

    @property
    def ap(self) -> ApKind:
        return self._spec.settings.ap

    def labels(self, cell: Cell) -> tuple[EvaluationSet, Scoring]:
        """The test set and the rule that gave this cell its score."""
        test, job = self._tests.get(cell.dataset), self._store.job("score", cell.score_job)
        if test is None or job is None:
            raise self._changed(cell)
        scoring = scoring_for(self._spec, test)
        if digest(score_inputs(test, scoring)) != digest(
            {key: job.inputs[key] for key in ("labels", "scoring")}
        ):
            raise self._changed(cell)
        return test, scoring

    def condition(self, cell: Cell) -> Condition | None:
        """What makes the pixels that this cell was tested on, unless the workspace no longer can."""
        test, scoring = self.labels(cell)
        for condition in test.conditions:
            if condition.name == cell.condition:
                pixels = digest([test.pixels[condition.name], score_inputs(test, scoring)])
                return condition if pixels == cell.test_data else None
        return None

    def predictions(self, run: Run, cell: Cell) -> list[Path]:
        """A folder, and for a zero-shot run ZSD's after it."""
        (names,) = (job.needs for job in run.record.jobs if job.name == cell.score_job)
        folders = [self._store.folder("predict", name) for name in names]
        for name, folder in zip(names, folders, strict=True):
            if self._store.job("predict", name) is None:
                raise VlbenchError(
                    f"This needs the predictions of {run.record.method}, seed {run.record.seed}, "
                    f"under {cell.condition}. Copy {folder} from where the run was made."
                )
        return folders

    def _changed(self, cell: Cell) -> VlbenchError:
        (command,) = run_commands([self._run])
        return VlbenchError(
            f"The labels of '{cell.dataset}' are not those that were scored. "
            f"Restore them, or repeat each run, as in: {command}"
        )
