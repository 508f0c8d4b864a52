"""`yolov8-obb` through the runner."""

from importlib import metadata

import pytest

import vlbench
from tests.devices import each_device
from tests.weights.places import run_python
from vlbench.data.synthetic import write_scenes
from vlbench.results.predictions import read_predictions
from vlbench.results.store import Store


@pytest.fixture
def scenes(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("VLBENCH_DOWNLOADS", "none")
    write_scenes(tmp_path / "scenes", 6, 1, 2, size=128)
    vlbench.prepare(workspace, "scenes", tmp_path / "scenes")
    return workspace


def request(*methods, preset="smoke", **settings):
    return vlbench.Request(
        methods, dataset="scenes", preset=preset, settings={"conditions": "clean", **settings}
    )


@each_device
def test_it_trains_saves_reloads_and_predicts_under_smoke(scenes, device, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: device == "cuda")
    outcome = vlbench.run(request("yolov8-obb"), scenes)
    assert outcome.failures == []
    (run,), store = outcome.runs, Store(scenes.results)
    assert list(run.map) == [("scenes", "clean")]
    losses = (store.folder("train", run.record.train_job) / "losses.csv").read_text().splitlines()
    assert losses[0] == "step,loss_box,loss_cls,loss_dfl,loss_angle"
    assert len(losses) == 3
    assert len(dict(read_predictions(store.folder("predict", run.record.cells[0].predict_job)))) == 2
    assert vlbench.run(request("yolov8-obb"), scenes).due == []


def test_it_trains_on_the_draw_of_the_other_rows(scenes):
    ours, theirs = vlbench.run(request("yolov8-obb", "retinanet", shots=1), scenes, dry_run=True).runs
    assert ours.record.train_data == theirs.record.train_data


def pretend_version(monkeypatch, version):
    real = metadata.version

    def pretended(name):
        if name == "ultralytics" and version is None:
            raise metadata.PackageNotFoundError(name)
        return version if name == "ultralytics" else real(name)

    monkeypatch.setattr(metadata, "version", pretended)


@pytest.mark.parametrize("version", [None, "8.3.40"])
def test_without_the_extra_only_its_row_fails(scenes, monkeypatch, version):
    pretend_version(monkeypatch, version)
    outcome = vlbench.run(request("yolov8-obb", "retinanet"), scenes, dry_run=True)
    (failure,) = outcome.failures
    assert "pip install 'vlbench[yolo]'" in failure.message
    assert [run.record.method for run in outcome.runs] == ["retinanet"]


def test_another_ultralytics_trains_afresh(scenes, monkeypatch):
    jobs = set()
    for version in ("8.4.190", "8.4.191"):
        pretend_version(monkeypatch, version)
        jobs.add(vlbench.run(request("yolov8-obb"), scenes, dry_run=True).runs[0].record.train_job)
    assert len(jobs) == 2


def test_missing_weights_fail_the_paper_row_and_are_noted_under_small(scenes):
    (failure,) = vlbench.run(request("yolov8-obb", preset="paper"), scenes, dry_run=True).failures
    assert str(scenes.weights / "yolov8s.pt") in failure.message
    (run,) = vlbench.run(request("yolov8-obb", preset="small"), scenes, dry_run=True).runs
    assert "without pretrained weights" in run.record.method_notes[0]


def test_the_paper_recipe_scales_with_the_classes_and_the_draw(scenes):
    (scenes.weights / "yolov8s.pt").write_bytes(b"planning only hashes this")
    outcome = vlbench.run(request("yolov8-obb", preset="paper", batch_size=2), scenes, dry_run=True)
    (train,) = (job for group in outcome.due for job in group if job.stage == "train")
    recipe, classes = train.inputs["recipe"], len(outcome.runs[0].record.classes)
    assert train.inputs["network"]["scale"] == "s"
    assert (recipe["optimiser"], recipe["epochs"], recipe["warmup_steps"]) == ("adamw", 36, 9)
    assert recipe["lr"] == pytest.approx(0.002 * 5 / (4 + classes), abs=1e-6)


def test_planning_imports_neither_torch_nor_ultralytics():
    code = "import sys, vlbench.methods.yolo.zero_shot_plan; print({'torch', 'ultralytics'} & {*sys.modules})"
    assert run_python(code) == "set()"
