"""Runs the jobs that are due, in this process. A job that fails spares those that do not need it."""

from collections.abc import Iterable, Sequence
from functools import cache

from vlbench.errors import file_error
from vlbench.files import file_digest
from vlbench.jobs import Job, with_needs
from vlbench.progress import Monitor
from vlbench.results import claims
from vlbench.results.failures import Failure, log_failure
from vlbench.results.records import JobRecord
from vlbench.results.store import Store
from vlbench.runner import provenance
from vlbench.runner.context import LocalContext


class DeviceLostError(Exception):
    """A failed job left this process's GPU unusable. The remaining groups need a new process."""

    def __init__(self, failures: list[Failure], remaining: list[Sequence[Job]]) -> None:
        super().__init__(f"The GPU is unusable after: {failures[-1].message}")
        self.failures, self.remaining = failures, remaining


def due_groups(goals: Iterable[Job], store: Store) -> list[list[Job]]:
    """The jobs to run, each after those it needs."""
    groups: dict[str, list[Job]] = {}
    for job in _due(list(goals), store):
        groups.setdefault(job.claim, []).append(job)
    keys = {job.name: key for key, jobs in groups.items() for job in jobs}
    scheduled: dict[str, list[Job]] = {}

    def schedule(key: str) -> None:
        if key not in scheduled:
            for needed in (needed for job in groups[key] for needed in job.needs if needed.name in keys):
                schedule(keys[needed.name])
            scheduled[key] = groups[key]

    for key in groups:
        schedule(key)
    return list(scheduled.values())


def _due(goals: list[Job], store: Store) -> list[Job]:
    """What a finished job needed is not asked for. But if its weights are to be trained again, it is due."""
    jobs, record = with_needs(goals), cache(store.job)
    due: set[str] = set()
    while True:
        before, wanted = len(due), {goal.name for goal in goals}
        for name, job in reversed(jobs.items()):
            if name in wanted:
                found = record(job.stage, name)
                if found is None or any(key.partition("/")[2] in due for key in found.sources):
                    due.add(name)
                    wanted.update(needed.name for needed in job.reads)
        if len(due) == before:
            return [job for name, job in jobs.items() if name in due]


def execute(groups: Sequence[Sequence[Job]], store: Store, monitor: Monitor) -> list[Failure]:
    return _Execution(store, monitor).run(groups)


class _Execution:
    def __init__(self, store: Store, monitor: Monitor) -> None:
        self._store, self._monitor = store, monitor
        self._failures: list[Failure] = []
        self._failed: set[str] = set()

    def run(self, groups: Sequence[Sequence[Job]]) -> list[Failure]:
        """A group that another run is working on is left until nothing else can be done."""
        pending = list(groups)
        while pending:
            unmade = {job.name for group in pending for job in group}
            for group in pending:
                ready = all(needed.name not in unmade for job in group for needed in job.needs)
                if ready and self._run_group(group, wait=False):
                    break
            else:
                group = pending[0]
                self._monitor.say(f"Waiting for another run in this workspace: {group[0].title}.")
                self._run_group(group, wait=True)
            pending.remove(group)
            if self._failures and provenance.device_is_lost():
                raise DeviceLostError(self._failures, pending)
        return self._failures

    def _run_group(self, group: Sequence[Job], wait: bool) -> bool:
        self._failed.update([job.name for job in group if any(n.name in self._failed for n in job.needs)])
        if not (jobs := [job for job in group if job.name not in self._failed]):
            return True
        try:
            lock = claims.take(self._store, jobs[0].claim, wait)
        except OSError as error:
            self._fail(jobs, error)
            return True
        if lock:
            try:
                self._attempt(jobs)
            finally:
                lock.release()
        return lock is not None

    def _attempt(self, jobs: Sequence[Job]) -> None:
        jobs = self._unfinished(jobs)
        needed = self._sound_needs(jobs)
        if not (jobs := [job for job in jobs if job.name not in self._failed]):
            return
        if jobs[0].gflops:
            provenance.free_device_memory()
        try:
            context = LocalContext(self._store, self._monitor)
            context.begin(jobs, needed)
            jobs[0].work(jobs, context)
            return
        except Exception as error:
            titles = dict.fromkeys(job.title for job in jobs)
            if len(titles) == 1:
                self._fail(self._unfinished(jobs) or jobs, error)
                return
        # One row must not take down those that share its pass. The failed pass's memory is free by now.
        for title in titles:
            self._attempt([job for job in jobs if job.title == title])

    def _sound_needs(self, jobs: Sequence[Job]) -> dict[str, JobRecord]:
        """The records of what the jobs rest on, checked byte for byte. A job that lacks one fails."""
        direct = {needed.name: needed for job in jobs for needed in job.reads}
        sound: dict[str, JobRecord] = {}
        unsound: set[str] = set()
        for name, needed in with_needs(direct.values()).items():
            record = self._store.job(needed.stage, name)
            if record is None and name in direct:
                unsound.add(name)
                if name not in self._failed:
                    self._failures.append(Failure(needed.title, "It has not finished. Repeat the command."))
            elif record and (name in direct or record.learned):
                if self._is_intact(needed, record):
                    sound[name] = record
                else:
                    unsound.add(name)
        self._failed |= unsound
        self._failed.update(job.name for job in jobs if not unsound.isdisjoint(with_needs(job.needs)))
        return sound

    def _is_intact(self, job: Job, record: JobRecord) -> bool:
        """A damaged file is deleted, which makes its job due."""
        for file, recorded in record.digests.items():
            path = self._store.folder(job.stage, job.name) / file
            try:
                if file_digest(path) == recorded:
                    continue
                path.unlink()
                problem = "it was damaged after it was written. Repeat the command to make it again."
                self._fail([job], file_error(path, problem))
            except OSError as error:
                self._fail([job], error)
            return False
        return True

    def _unfinished(self, jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if self._store.job(job.stage, job.name) is None]

    def _fail(self, jobs: Sequence[Job], error: Exception) -> None:
        self._failed.update(job.name for job in jobs)
        logged = [log_failure(self._store.error_log(job.stage, job.name), job.title, error) for job in jobs]
        self._failures.append(logged[0])
        self._monitor.say(f"{jobs[0].title} failed. The other jobs go on.")
