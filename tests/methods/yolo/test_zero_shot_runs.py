"""`yolov8+descreg` through the runner. Random vectors stand in for the text encoders."""

import numpy as np
import pytest
import yaml

import vlbench
from tests.devices import each_device
from vlbench.data.synthetic import ZERO_SHOT_UNSEEN, write_zero_shot_scenes
from vlbench.results.predictions import read_predictions
from vlbench.results.store import Store

SEEN = 12


@pytest.fixture
def run(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("VLBENCH_DOWNLOADS", "none")
    write_zero_shot_scenes(tmp_path / "shapes", 6, 0, 3, size=96)
    vlbench.prepare(workspace, "shapes", tmp_path / "shapes")
    protocol = {"format": 1, "task": "zero-shot", "dataset": "shapes", "test_split": "test"}
    benchmark = tmp_path / "zsd-shapes.yaml"
    benchmark.write_text(yaml.safe_dump({**protocol, "zero_shot": {"unseen": list(ZERO_SHOT_UNSEEN)}}))
    quick = {"conditions": "clean", "classes.encoder": "random", "descreg.description_encoder": "random"}

    def run(settings=None, preset="smoke", dry_run=False):
        changes = quick | (settings or {})
        request = vlbench.Request(["yolov8+descreg"], benchmark=benchmark, preset=preset, settings=changes)
        outcome = vlbench.run(request, workspace, dry_run)
        assert outcome.failures == []
        return [job for group in outcome.due for job in group]

    return run


@each_device
def test_both_stages_train_and_one_pass_gives_zsd_and_gzsd(run, workspace, device, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: device == "cuda")
    store, jobs = Store(workspace.results), run({"test_images": 3})
    assert [job.stage for job in jobs] == ["train", "features", "classifier", "predict", "predict", "score"]
    assert jobs[3].group == jobs[4].group
    for job in jobs[3:5]:
        images = [found for _, found in read_predictions(store.folder("predict", job.name))]
        labels = np.concatenate([found.labels for found in images])
        assert all(0 < len(found) <= 100 for found in images)
        assert (labels >= SEEN).all() == job.inputs["model"]["unseen_only"]
    assert {"zsd/map", "gzsd/map/hm"} <= store.job("score", jobs[5].name).metrics.keys()

    ablation = run({"descreg.regulariser": "none"}, dry_run=True)
    assert [job.stage for job in ablation] == ["classifier", "predict", "predict", "score"]


def test_the_paper_preset_has_descregs_two_schedules(run, workspace):
    (workspace.weights / "yolov8s.pt").write_bytes(b"planning only hashes this")
    first, _, second, *_ = run(preset="paper", dry_run=True)
    assert first.inputs["network"]["scale"] == "s"
    schedules = [
        [job.inputs["recipe"][key] for key in ("optimiser", "lr", "epochs")] for job in (first, second)
    ]
    assert schedules == [["sgd", 0.01, 12], ["sgd", 0.02, 12]]
