import pytest

from tests.prediction.squares import CLASSES, REQUEST, SIDE, detect, save_scene
from tests.runner import toy
from vlbench.data.manifest import Manifest
from vlbench.methods.registry import METHODS
from vlbench.runner.run import run
from vlbench.workspace import Workspace


@pytest.fixture(autouse=True, scope="module")
def square_finder():
    with pytest.MonkeyPatch.context() as patch:
        for method in toy.METHODS:
            patch.setitem(METHODS, method.name, method)
        patch.setattr(toy.ToyNetwork, "detect", lambda self, images: [detect(image) for image in images])
        yield


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, square_finder):
    """Holds a toy that was trained on images of `SIDE` px, which it sees at half that size."""
    workspace = Workspace(tmp_path_factory.mktemp("a café"))
    source = workspace.datasets / "squares"
    for split, top in (("train", 100), ("test", 140)):
        squares = [(20 + 60 * label, top, label) for label in range(len(CLASSES))]
        save_scene(
            source / split / "images" / f"{split}.png", SIDE, SIDE, squares, source / split / "labelTxt"
        )
    Manifest(workspace, "squares", "dota", source, None).save({})
    assert not run(REQUEST, workspace).failures
    return workspace
