"""DescReg through the real runner, under `smoke`."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from safetensors.numpy import load_file

import vlbench
from tests.methods.zero_shot.examples import RANDOM_TEXT, HiddenLabelEdit, write_shapes
from vlbench.data.synthetic import ZERO_SHOT_UNSEEN
from vlbench.methods.descreg.catalogue import METHODS
from vlbench.progress import Monitor
from vlbench.results.predictions import read_predictions
from vlbench.results.store import Store
from vlbench.runner import provenance
from vlbench.runner.execute import due_groups, execute

FASTER = "faster-rcnn+descreg"


@dataclass
class Bench:
    root: Path

    def run(self, method=FASTER, **changes):
        settings = {**RANDOM_TEXT, "test_images": None, "stage2.images": 8, "stage2.epochs": 3, **changes}
        request = vlbench.Request([method], None, self.root / "shapes.yaml", None, "smoke", (0,), settings)
        outcome = vlbench.run(request, self.root)
        assert outcome.failures == []
        return outcome

    def folder(self, job):
        return self.store.folder(job.stage, job.name)

    @property
    def store(self):
        return Store(self.root / "results")

    def weights(self, outcome):
        """Of each stage that this run trained."""
        return {
            job.stage: (self.folder(job) / "weights.safetensors").read_bytes() for job in trained(outcome)
        }


def due(outcome, stage):
    return [job for group in outcome.due for job in group if job.stage == stage]


def trained(outcome):
    return due(outcome, "train") + due(outcome, "classifier")


def new_bench(root, edit=lambda name, item: None):
    write_shapes(root)
    for path in (root / "scenes").rglob("*.xml"):
        tree = etree.parse(path)
        for item in tree.iter("object"):
            edit(path.stem, item)
        tree.write(path)
    vlbench.prepare(root, "shapes", root / "scenes")
    return Bench(root)


@pytest.fixture(scope="class")
def on_cpu():
    """Training repeats bit for bit only there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(provenance, "best_device", lambda: "cpu")
        yield


@pytest.fixture(scope="class")
def first(tmp_path_factory, on_cpu):
    bench = new_bench(tmp_path_factory.mktemp("shapes"))
    return bench, bench.run()


def check_predictions(bench, outcome):
    everything, unseen_only = (
        np.concatenate([found.labels for _, found in read_predictions(bench.folder(job))])
        for job in due(outcome, "predict")
    )
    assert everything.min() < 12 <= unseen_only.min() and unseen_only.max() <= 15
    (score,) = due(outcome, "score")
    assert {"zsd/map", "gzsd/map/hm"} <= bench.store.job("score", score.name).metrics.keys()


@pytest.mark.cuda
@pytest.mark.parametrize("method", [method.name for method in METHODS])
@pytest.mark.parametrize("follow", ["paper", "released"])
def test_every_detector_runs_on_a_gpu(method, follow, tmp_path):
    bench = new_bench(tmp_path)
    outcome = bench.run(method, **{"descreg.follow": follow})
    check_predictions(bench, outcome)
    assert all(bench.store.job(job.stage, job.name).provenance.device != "cpu" for job in trained(outcome))


class TestOnCpu:
    def test_faster_rcnn_runs(self, first):
        check_predictions(*first)
        assert "Class descriptions are model-written." in first[1].runs[0].record.method_notes

    @pytest.mark.parametrize("method", ["cascade-rcnn+descreg", "oriented-rcnn+descreg"])
    def test_the_other_detectors_run(self, first, method):
        check_predictions(first[0], first[0].run(method))

    def test_two_rows_can_be_compared(self, first):
        bench, records = first[0], [first[1].runs[0].record]
        records.append(bench.run(**{"stage2.epochs": 1}).runs[0].record)
        rows = [
            " ".join([FASTER, *(f"{key}={value}" for key, value in record.variant.items() if "." in key)])
            for record in records
        ]
        found = vlbench.compare(*rows, bench.root, resamples=100).differences
        assert list(found) == ["zsd/map", "gzsd/map/seen", "gzsd/map/unseen", "gzsd/map/hm"]
        a, b = (bench.store.job("score", record.cells[0].score_job).metrics for record in records)
        assert {key: (row.a, row.b) for key, row in found.items()} == {
            key: pytest.approx((a[key], b[key])) for key in found
        }

    def test_unseen_boxes_and_test_labels_do_not_reach_the_weights(self, first, tmp_path):
        edit = HiddenLabelEdit()
        other = new_bench(tmp_path, edit)
        weights = other.weights(other.run())
        assert edit.moved and weights.keys() == {"train", "classifier"}
        assert weights == first[0].weights(first[1])

    def test_seen_boxes_do_reach_the_weights(self, first, tmp_path):
        def edit(image, item):
            if item.findtext("name") not in ZERO_SHOT_UNSEEN:
                item[-1][0].text = str(float(item[-1][0].text) + 1)

        other = new_bench(tmp_path, edit)
        moved, usual = other.weights(other.run()), first[0].weights(first[1])
        assert all(moved[stage] != usual[stage] for stage in ("train", "classifier"))

    @pytest.mark.parametrize(
        "changes",
        [{"descreg.regulariser": "none"}, {"descreg.follow": "released"}, {"classes.shuffled": True}],
    )
    def test_an_ablation_trains_only_its_classifier(self, first, changes):
        bench, outcome = first[0], first[0].run(**changes)
        assert {group[0].stage for group in outcome.due} == {"classifier", "predict", "score"}
        usual, changed = (
            load_file(bench.folder(due(each, "classifier")[0]) / "weights.safetensors")
            for each in (first[1], outcome)
        )
        assert not np.array_equal(usual["projections.0.background"], changed["projections.0.background"])

    def test_stopping_early_takes_snapshots_of_the_unchanged_schedule(self, first):
        bench, usual = first
        alone = bench.run(**{"stage2.stop_epoch": 2})
        jobs = due(alone, "classifier") + due(usual, "classifier")
        expected = [(bench.folder(job) / "weights.safetensors").read_bytes() for job in jobs]
        shorter = bench.run(**{"stage2.epochs": 2})
        assert len({*expected, bench.weights(shorter)["classifier"]}) == 3

        for job in jobs:
            shutil.rmtree(bench.folder(job))
        (group,) = due_groups(jobs, bench.store)
        assert execute([group], bench.store, Monitor()) == []
        assert [(bench.folder(job) / "weights.safetensors").read_bytes() for job in jobs] == expected

    def test_it_can_be_tested_under_a_corruption_without_training_again(self, first):
        outcome = first[0].run(conditions="fog")
        assert trained(outcome) == [] and ("shapes", "fog") in outcome.runs[0].map


def test_the_profile_counts_the_projection(tmp_path, monkeypatch):
    monkeypatch.setattr("vlbench.runner.profiling.TIMED_SECONDS", 0.01)
    one, two = (
        vlbench.profile(FASTER, "smoke", {**RANDOM_TEXT, "descreg.layers": n}, tmp_path) for n in (1, 2)
    )
    assert one.params - two.params == 1024 * 256 - (1025 * 128 + 128 * 256)
    assert one.gflops > 0
