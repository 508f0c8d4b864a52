"""Every MMRotate and VL-Rotate method trains, saves, reloads and predicts through `vlbench.run`."""

import shutil

import numpy as np
import pytest
import torch

import vlbench
from tests.devices import each_device
from tests.methods.mmrotate.networks import scene
from vlbench.data.synthetic import write_scenes
from vlbench.methods.mmrotate import catalogue as mmrotate
from vlbench.methods.mmrotate import network as adapter
from vlbench.methods.training import loop
from vlbench.methods.training.network import Network
from vlbench.methods.vlrotate import catalogue as vlrotate
from vlbench.workspace import Workspace


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("every-method")
    write_scenes(folder / "scenes", train=4, val=0, test=1, size=128)
    vlbench.prepare(folder / "workspace", "scenes", folder / "scenes")
    return Workspace.at(folder / "workspace")


@pytest.fixture
def workspace(prepared):
    yield prepared
    shutil.rmtree(prepared.results)  # Each method leaves about 50 MB.


@pytest.fixture(autouse=True)
def no_score_threshold(monkeypatch):
    """Two steps give no confident detection, and empty outputs would always be equal."""

    def model_config(blueprint, real=adapter.model_config):
        config = real(blueprint)
        config.test_cfg.get("rcnn", config.test_cfg).update(score_thr=0, nms_pre=50)
        return config

    monkeypatch.setattr(adapter, "model_config", model_config)


@pytest.fixture
def seen(monkeypatch):
    """The network that is trained, its first weights, and the network that is loaded for testing."""
    seen = {}

    def initial_network(blueprint, seed, real=loop.initial_network):
        seen["trained"] = real(blueprint, seed)
        seen["first"] = {name: value.clone() for name, value in seen["trained"].detector.named_parameters()}
        return seen["trained"]

    def load(network, path, real=Network.load):
        real(network, path)
        seen["loaded"] = network

    monkeypatch.setattr(loop, "initial_network", initial_network)
    monkeypatch.setattr(Network, "load", load)
    return seen


@each_device
@pytest.mark.parametrize("method", [method.name for method in (*mmrotate.METHODS, *vlrotate.METHODS)])
def test_trains_saves_reloads_and_predicts(method, device, workspace, seen, monkeypatch):
    monkeypatch.setattr("vlbench.runner.provenance.best_device", lambda: device)
    settings = {"conditions": "clean"}
    if method.endswith("+vlrotate"):
        settings["vlrotate.text_encoder"] = "random"
    outcome = vlbench.run(
        vlbench.Request([method], dataset="scenes", preset="smoke", settings=settings), workspace
    )
    assert outcome.failures == []
    assert list(outcome.runs[0].map) == [("scenes", "clean")]

    trained, loaded = seen["trained"].eval(), seen["loaded"]
    assert trained is not loaded
    assert trained.device.type == loaded.device.type == device
    weights = dict(trained.detector.named_parameters())
    moved = [name for name, first in seen["first"].items() if not torch.equal(first, weights[name].cpu())]
    assert {name.split(".")[0] for name in moved} == {name.split(".")[0] for name in weights}

    trained.freeze_for_inference()
    with torch.no_grad():
        (before,), (after,) = (network.detect([scene(0, 96, 128).image]) for network in (trained, loaded))
    assert len(before) > 0
    np.testing.assert_array_equal(after.labels, before.labels)
    np.testing.assert_allclose(after.scores, before.scores, rtol=1e-5)
    np.testing.assert_allclose(after.quads, before.quads, atol=1e-3)
