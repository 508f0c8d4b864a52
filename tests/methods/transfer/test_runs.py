"""The five methods through `vlbench.run`."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import vlbench
from tests.devices import each_device
from tests.methods.transfer.examples import METHODS
from vlbench.data.conditions import conditions
from vlbench.data.dataset import open_dataset
from vlbench.data.images import read_image
from vlbench.data.synthetic import write_scenes
from vlbench.methods.training import loop
from vlbench.methods.transfer.adaptation import CHANGES_FILE
from vlbench.methods.transfer.training import Images
from vlbench.results.predictions import read_predictions
from vlbench.results.store import Store
from vlbench.weights import fetch
from vlbench.workspace import Workspace

OWN_LOSSES = {
    "cd-vito": "loss_domain_consistency",
    "distill-fsod": "loss_cls_pseudo",
    "irg-sfda": "loss_teacher_graph",
    "sfod": "loss_cls_pseudo",
    "oa-dg": "loss_consistency",
}
SIZE = 64


@pytest.fixture(autouse=True)
def no_weights(monkeypatch):
    monkeypatch.setattr(fetch, "locate", lambda name, workspace: pytest.fail(f"smoke asked for {name}"))


def prepared(folder, val=2, size=SIZE):
    write_scenes(folder / "scenes", train=2, val=val, test=1, size=size)
    vlbench.prepare(folder, "scenes", folder / "scenes")
    return Workspace.at(folder)


@pytest.fixture
def workspace(tmp_path):
    yield prepared(tmp_path)
    shutil.rmtree(tmp_path)  # Each detector takes 50 MB.


def run(workspace, method, conditions, benchmark=None, **settings):
    request = vlbench.Request([method], dataset="scenes", preset="smoke", benchmark=benchmark)
    return vlbench.run(replace(request, settings={"conditions": conditions, **settings}), workspace)


def folders(outcome, workspace, stage):
    assert not outcome.failures
    store = Store(workspace.results)
    return {
        job.title: store.folder(stage, job.name)
        for group in outcome.due
        for job in group
        if job.stage == stage
    }


def adapted(outcome, workspace):
    return {
        title: (folder / CHANGES_FILE).read_bytes()
        for title, folder in folders(outcome, workspace, "adapt").items()
    }


def forget_adaptations(workspace):
    for stage in ("adapt", "predict", "score"):
        shutil.rmtree(workspace.results / "jobs" / stage, ignore_errors=True)


@each_device
@pytest.mark.parametrize("method", METHODS)
def test_it_trains_saves_reloads_and_predicts(workspace, monkeypatch, method, device):
    if device == "cpu":
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    outcome = run(workspace, method, "fog")
    last = [*folders(outcome, workspace, "train").values(), *folders(outcome, workspace, "adapt").values()][
        -1
    ]
    *_, losses = csv.DictReader((last / "losses.csv").read_text().splitlines())
    assert float(losses[OWN_LOSSES[method]]) > 0
    ((_, found),) = read_predictions(*folders(outcome, workspace, "predict").values())
    assert len(found) and np.isfinite(found.quads).all()
    assert list(outcome.runs[0].map) == [("scenes", "fog")]
    assert run(workspace, method, "fog").due == []


@pytest.mark.parametrize("method", ["irg-sfda", "sfod"])
def test_adaptation_reads_no_target_label_and_carries_nothing_over(workspace, method):
    first = run(workspace, method, "fog,snow")
    weights = adapted(first, workspace)
    assert len(set(weights.values())) == 2
    assert all(
        len(load_file(folder / CHANGES_FILE)) > 10 for folder in folders(first, workspace, "adapt").values()
    )

    forget_adaptations(workspace)
    labels = list((workspace.root / "scenes").rglob("val-*.xml"))
    assert labels
    for path in labels:
        path.unlink()
    again = {}
    for condition in ("snow", "fog"):
        second = run(workspace, method, condition)
        again |= adapted(second, workspace)
    assert again == weights
    assert second.runs[0].map == first.runs[0].map


@pytest.fixture
def shown(monkeypatch):
    """The views without labels that training was given."""
    views = []

    def view(self, index, scale, real=Images.view):
        views.append(real(self, index, scale))
        return views[-1]

    monkeypatch.setattr(Images, "view", view)
    return views


def test_it_adapts_on_tiles_of_val_scenes_that_were_corrupted_whole(tmp_path, shown):
    workspace, benchmark = prepared(tmp_path, val=1, size=2 * SIZE), tmp_path / "tiled.yaml"
    benchmark.write_text(
        f"format: 1\ntask: few-shot\ndataset: scenes\ntest_split: test\ntiles: {{size: {SIZE}}}\n"
    )
    assert not run(workspace, "sfod", "fog", benchmark, **{"adaptation.steps": 2}).failures
    dataset = open_dataset(workspace, "scenes")
    (sample,), (fog,) = dataset.images("val"), conditions(dataset, ["fog"])
    whole = fog.apply(sample, read_image(sample.path))
    tiles = {whole[y : y + SIZE, x : x + SIZE].tobytes() for y in (0, SIZE) for x in (0, SIZE)}
    assert {view.image.tobytes() for view in shown} == tiles
    assert not any(len(view.objects) for view in shown)


@pytest.mark.parametrize("method", ["irg-sfda", "sfod"])
def test_an_adaptation_interrupted_within_an_epoch_resumes_to_the_same_weights(
    method, tmp_path, monkeypatch, shown
):
    workspace, settings = prepared(tmp_path, val=7), {"adaptation.steps": 3}
    whole = adapted(run(workspace, method, "fog", **settings), workspace)
    unbroken = len(shown)
    forget_adaptations(workspace)

    def stop_after_saving(self, path, real=loop._Training.save):
        real(self, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "LONGEST_UNSAVED_SECONDS", 0)
        patch.setattr(loop._Training, "save", stop_after_saving)
        run(workspace, method, "fog", **settings)
    shown.clear()
    assert adapted(run(workspace, method, "fog", **settings), workspace) == whole
    assert 0 < len(shown) < unbroken


def test_without_spare_images_the_row_fails_with_the_remedy_before_any_training(tmp_path):
    outcome = run(prepared(tmp_path, val=0), "sfod", "fog")
    (failure,) = outcome.failures
    assert "Add a val split" in failure.message
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_corrupted_folder_without_val_images_fails_only_its_own_condition(workspace):
    scenes = workspace.root / "scenes"
    shutil.copytree(scenes / "JPEGImages-test", scenes / "JPEGImages-test-snow")
    outcome = run(workspace, "sfod", "clean,snow")
    (failure,) = outcome.failures
    assert "no image for id 'val-00000'" in failure.message
    assert list(outcome.runs[0].map) == [("scenes", "clean")]


@pytest.mark.full
@pytest.mark.parametrize("method", ["irg-sfda", "sfod"])
def test_each_of_the_21_conditions_has_an_adaptation_of_its_own(workspace, method):
    outcome = run(workspace, method, "all")
    assert len(set(adapted(outcome, workspace).values())) == len(outcome.runs[0].map) == 21
    assert len(folders(outcome, workspace, "train")) == 1


@pytest.mark.full
@pytest.mark.parametrize("method", METHODS)
def test_the_published_sizes_take_a_step(workspace, method):
    settings = {"pretrained": False, "steps": 2, "batch_size": 1, "image_size": 128, "conditions": "clean"}
    settings |= {"adaptation.steps": 1} if method in ("irg-sfda", "sfod") else {}
    outcome = vlbench.run(vlbench.Request([method], dataset="scenes", settings=settings), workspace)
    assert not outcome.failures
    assert list(outcome.runs[0].map) == [("scenes", "clean")]
