import json
import shutil
from contextlib import contextmanager

import pytest

from tests.data.samples import (
    DIAMOND,
    ORIENTED,
    annotation,
    make_dior,
    make_dota,
    save_image,
    save_text,
    snapshot,
)
from vlbench.data.dataset import open_dataset
from vlbench.data.images import read_image
from vlbench.data.prepare import prepare
from vlbench.data.synthetic import write_scenes
from vlbench.errors import VlbenchError
from vlbench.progress import Monitor


def test_the_summary_manifest_and_sheet(dior, workspace):
    before = snapshot(dior)
    done = prepare(workspace, "dior-c")
    assert {split: (s.images, s.objects) for split, s in done.splits.items()} == {
        "train": (2, 4),
        "val": (1, 2),
        "test": (2, 4),
    }
    assert (done.splits["test"].per_class["ship"], done.splits["test"].per_class["dam"]) == (2, 0)
    assert (len(done.conditions), done.oddities, done.export) == (21, {}, None)
    assert any("procedural" in note for note in done.notes)
    assert done.manifest == workspace.prepared / "dior/manifest.json"
    manifest = json.loads(done.manifest.read_text())
    assert (manifest["version"], manifest["source"], manifest["clouds"]) == (1, "datasets/DIOR", None)
    assert read_image(done.sheet).shape[1] > 1000
    assert snapshot(dior) == before


class Bars(Monitor):
    def __init__(self):
        self.finished = {}

    @contextmanager
    def bar(self, title, total, done=0):
        steps = []
        yield steps.append
        self.finished[title] = (sum(steps), total)


def test_only_long_jobs_get_a_bar(dior, workspace, tmp_path):
    ids = [f"1{number:04}" for number in range(100)]
    save_text(dior / "ImageSets/Main/train.txt", "\n".join(ids))
    for key in ids:
        shutil.copy(dior / "JPEGImages-trainval/00001.jpg", dior / f"JPEGImages-trainval/{key}.jpg")
        shutil.copy(dior / ORIENTED / "00001.xml", dior / ORIENTED / f"{key}.xml")
    bars = Bars()
    prepare(workspace, "dior-cloudy", write=tmp_path / "written", monitor=bars)
    reading = {f"Reading train {part}": (100, 100) for part in ("oriented labels", "images", "pixels")}
    assert bars.finished == reading | {"Writing images": (2, 2)}


def test_test_images_that_are_in_val_are_counted(tmp_path, workspace):
    write_scenes(tmp_path / "scenes", 2, 2, 2, size=128, seed=0)
    shutil.copy(*(next(tmp_path.glob(f"scenes/JPEGImages*/{split}-*")) for split in ("test", "val")))
    oddities = prepare(workspace, "mine", tmp_path / "scenes").oddities
    assert oddities["test images that are also in val (not trained on when this split is tested)"] == 1


def test_oddities_are_counted_and_kept(dior, workspace):
    odd = [("ship", [3] * 8), ("ship", [-5, 0, 9, 0, 9, 9, -5, 9]), ("ship", [0, 0, 48, 0, 48, 40, 0, 40])]
    save_text(dior / ORIENTED / "00001.xml", annotation(odd, height=800))
    save_text(dior / ORIENTED / "00003.xml", annotation([]))
    shutil.copy(dior / "JPEGImages-trainval/00001.jpg", dior / "JPEGImages-test/00004.jpg")
    save_image(dior / "JPEGImages-test/00006.jpg")
    assert prepare(workspace, "dior").oddities == {
        "oriented boxes with no area (left out of training)": 1,
        "oriented boxes with a corner outside the image (kept)": 1,
        "oriented label files that state a wrong image size (the pixels are trusted)": 1,
        "oriented label files with no objects (kept)": 1,
        "test images that are also in train (not trained on when this split is tested)": 1,
        "images with no label file or in no split (left out)": 1,
    }
    sample = open_dataset(workspace, "dior").samples("train")[0]
    assert (sample.height, sample.objects.quads.tolist()) == (40, [quad for _, quad in odd])


def test_every_bad_file_is_listed_once_before_anything_is_prepared(dior, workspace):
    (dior / "JPEGImages-trainval/00001.jpg").unlink()
    (dior / ORIENTED / "00002.xml").unlink()
    save_text(dior / ORIENTED / "00003.xml", "<annotation><object>")
    truncated = dior / "JPEGImages-test/00004.jpg"
    truncated.write_bytes(truncated.read_bytes()[:-200])
    save_text(dior / "JPEGImages-test/00005.jpg", "<html>")
    with pytest.raises(VlbenchError, match="5 files need attention") as caught:
        prepare(workspace, "dior")
    expected = [
        "image for train id '00001'",
        "file for train id '00002'",
        "00003.xml",
        "00004.jpg",
        "00005.jpg",
    ]
    assert [str(caught.value).count(part) for part in expected] == [1] * 5
    assert not (workspace.prepared / "dior/manifest.json").exists()

    make_dior(dior)
    prepare(workspace, "dior")
    assert not (workspace.prepared / "dior/problems.txt").exists()


def test_a_long_list_of_problems_goes_to_a_file(dior, workspace):
    save_text(dior / "ImageSets/Main/test.txt", "00004\n../../../etc\n" + "\n".join(map(str, range(99))))
    with pytest.raises(VlbenchError, match=r"all are listed in .*problems\.txt") as caught:
        prepare(workspace, "dior")
    assert len(str(caught.value).splitlines()) == 22
    assert len((workspace.prepared / "dior/problems.txt").read_text().splitlines()) == 300


def test_a_missing_dataset_gives_one_message_and_writes_nothing(workspace):
    with pytest.raises(VlbenchError, match=r"^No dataset for 'dior' in .*datasets/DIOR\..*--source\.$"):
        prepare(workspace, "dior-c")
    with pytest.raises(VlbenchError, match=r"Did you mean dior-c.*--source DIR"):
        prepare(workspace, "dior_c")
    assert not workspace.root.exists()


def test_a_wrong_folder_is_explained(workspace, tmp_path):
    make_dior(workspace.datasets / "DIOR/DIOR")
    with pytest.raises(VlbenchError, match=r"Did you mean --source .*DIOR/DIOR\?"):
        prepare(workspace, "dior")
    with pytest.raises(VlbenchError, match="DIOR's layout has Annotations"):
        prepare(workspace, "dior", make_dota(tmp_path / "other"))


@pytest.mark.parametrize("name", ["..", "../up", "/tmp/x", "a/b", "a\\b", ".", "", "-x", "a\n", "x" * 300])
def test_names_cannot_leave_the_workspace(dior, workspace, tmp_path, name):
    before = snapshot(tmp_path)
    with pytest.raises(VlbenchError, match="cannot name a dataset"):
        prepare(workspace, name, dior)
    with pytest.raises(VlbenchError, match="cannot name a dataset"):
        open_dataset(workspace, name)
    assert snapshot(tmp_path) == before


def test_nothing_is_written_inside_the_source(dior, workspace, tmp_path):
    (tmp_path / "link").symlink_to(dior)
    before = snapshot(dior)
    for write in (dior, dior / "out", tmp_path / "link/out"):
        with pytest.raises(VlbenchError, match="only ever read"):
            prepare(workspace, "dior-c", write=write)
    with pytest.raises(VlbenchError, match="only ever read"):
        prepare(dior, "dior", dior)
    assert snapshot(dior) == before


def test_preparing_again_keeps_the_source_and_clouds_until_others_are_given(workspace, tmp_path):
    first, second = make_dior(tmp_path / "first"), make_dior(tmp_path / "second")
    save_image(tmp_path / "clouds/1.png")
    prepare(workspace, "dior-cloudy", first, tmp_path / "clouds")
    again = prepare(workspace, "dior-c")
    assert (again.source, again.conditions["cloudy"]) == (first, "photographs")
    again = prepare(workspace, "dior", second)
    assert (again.source, again.conditions["cloudy"]) == (second, "photographs")


def test_bad_clouds_leave_the_earlier_manifest(dior, workspace, tmp_path):
    manifest = prepare(workspace, "dior").manifest
    before = manifest.read_text()
    with pytest.raises(VlbenchError, match="no cloud images"):
        prepare(workspace, "dior", clouds=tmp_path / "clouds")
    save_text(tmp_path / "clouds/1.png", "not an image")
    with pytest.raises(VlbenchError, match=r"1\.png"):
        prepare(workspace, "dior", clouds=tmp_path / "clouds")
    assert manifest.read_text() == before


def test_a_linked_source_is_recorded_as_the_link(workspace, tmp_path):
    workspace.datasets.mkdir(parents=True)
    (workspace.datasets / "DIOR").symlink_to(make_dior(tmp_path / "disk"))
    assert json.loads(prepare(workspace, "dior").manifest.read_text())["source"] == "datasets/DIOR"


def test_own_data_takes_its_classes_from_the_labels(dior, prepared, tmp_path):
    save_text(dior / ORIENTED / "00004.xml", annotation([("Oil rig", DIAMOND), ("SHIP", DIAMOND)]))
    dataset = prepared("my-côte", dior)
    assert dataset.classes == ("Expressway-Service-area", "Oil rig", "ship")
    assert dataset.samples("test")[0].objects.labels.tolist() == [1, 2]
    assert prepared("boats", make_dota(tmp_path / "boats", {"labelTxt": "canoe"})).classes == ("canoe",)


def test_splits_with_no_labels_are_said_to_be_unscorable(workspace):
    root = make_dota(workspace.datasets / "DOTA")
    done = prepare(workspace, "dota-c")
    assert (done.test_split, done.splits["test"].objects) == ("val", None)
    assert "The test split has no labels, so it cannot be scored." in done.notes
    shutil.rmtree(root / "val/labelTxt")
    assert prepare(workspace, "dota-c").test_split is None
    with pytest.raises(VlbenchError, match="cannot be scored"):
        prepare(workspace, "dota-c", write=workspace.root / "out")


def test_ssdd(sample_data, prepared):
    dataset = prepared("ssdd", sample_data / "SSDD")
    assert (dataset.classes, dataset.splits) == (("ship",), ("train", "test"))
    samples = dataset.samples("test")
    assert (len(dataset.samples("train")), len(samples)) == (192, 96)
    assert read_image(samples[0].path).shape == (samples[0].height, samples[0].width, 3)
