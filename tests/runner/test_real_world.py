"""Files as people have them, followed from `prepare` through to the tables."""

import csv
import re
import shutil

import pytest

from tests.data.samples import snapshot
from tests.runner import toy
from tests.runner.test_run import count_calls, due, outputs
from vlbench.data.prepare import prepare
from vlbench.data.synthetic import write_scenes
from vlbench.errors import VlbenchError
from vlbench.geometry.convert import quad_areas
from vlbench.report.build import build_report
from vlbench.runner.inputs import InputCache
from vlbench.runner.request import Request, resolve
from vlbench.workspace import Workspace

FLAT_BOX = "".join(
    f"<{axis}_{corner}>9</{axis}_{corner}>"
    for corner in ("left_top", "right_top", "right_bottom", "left_bottom")
    for axis in "xy"
)


@pytest.fixture
def source(workspace, tmp_path):
    return shutil.copytree(workspace.datasets / "scenes", tmp_path / "données de l'été" / "my scenes")


@pytest.fixture
def other(tmp_path):
    return Workspace(tmp_path / "deep" / "other")


def rewrite(source, pattern, change):
    for path in source.glob(pattern):
        path.write_text(change(path.read_text()), encoding="utf-8", newline="")


def test_an_untidy_read_only_copy_gives_the_same_jobs_and_outputs(run_toy, workspace, source, other):
    rewrite(source, "ImageSets/Main/*.txt", lambda text: "\ufeff" + text.replace("\n", " \t\r\n\r\n"))
    rewrite(source, "Annotations/*/*.xml", lambda text: "\ufeff" + text.replace("\n", "\r\n"))
    rewrite(source, "Annotations/*/*1.xml", lambda text: text.replace("<width>128", "<width>800"))
    for index, image in enumerate(sorted(source.glob("JPEGImages*/*.jpg"))):
        image.rename(image.with_suffix((".JPG", ".png", ".jpeg")[index % 3]))
        image.with_name(f"._{image.name}").write_bytes(b"\0\5\26\7")
    for path in (source, *source.rglob("*")):
        path.chmod(0o555)
    before = snapshot(source)  # Root may write all the same.
    try:
        prepare(other, "scenes", source)
        assert run_toy(where=other).runs[0].map == run_toy().runs[0].map != {}
        build_report(other, latex=True)
    finally:
        for path in (source, *source.rglob("*")):
            path.chmod(0o755)
    assert outputs(other) == outputs(workspace)
    assert snapshot(source) == before


def test_a_box_with_no_area_never_reaches_the_network(run_toy, source, other, monkeypatch):
    flat = f"<object><name>ship</name><robndbox>{FLAT_BOX}</robndbox></object>"
    rewrite(
        source,
        "Annotations/Oriented*/train*.xml",
        lambda text: text.replace("<object>", flat + "<object>", 1),
    )
    assert (
        prepare(other, "scenes", source).oddities["oriented boxes with no area (left out of training)"] == 12
    )
    steps = count_calls(monkeypatch, toy.ToyNetwork, "losses")
    assert not run_toy(where=other).failures
    assert min(quad_areas(view.objects.quads).min() for _, views, _ in steps for view in views) > 0


def test_a_changed_training_label_redoes_training_and_an_unused_one_nothing(run_toy, workspace):
    run_toy()
    for split, redone in (("val", {}), ("train", {"train": 1, "predict": 2, "score": 2})):
        first, second, *_ = sorted(workspace.datasets.glob(f"scenes/Annotations/Oriented*/{split}*.xml"))
        shutil.copy(first, second)
        assert due(run_toy()) == redone


@pytest.mark.parametrize("name", ["=a_b & 5% #1 {x} \\input <script>", "../../../../../../up"])
def test_a_class_name_stays_text_and_makes_no_file(run_toy, source, other, tmp_path, name):
    in_xml = name.replace("&", "&amp;").replace("<", "&lt;")
    rewrite(source, "Annotations/*/*.xml", lambda text: text.replace(">ship<", f">{in_xml}<"))
    before = set(tmp_path.rglob("*"))
    prepare(other, "scenes", source)
    assert not run_toy(where=other).failures
    build_report(other, latex=True)
    assert all(
        path.is_relative_to(other.root) for path in set(tmp_path.rglob("*")) - before if path.is_file()
    )
    with (other.tables / "scores.csv").open(encoding="utf-8", newline="") as stream:
        cells = [cell for row in csv.reader(stream) for cell in row]
    assert f"ap/{name}" in cells
    assert not any(re.match("[=@+]", cell) for cell in cells)


def test_copies_of_test_images_are_neither_trained_nor_adapted_on(run_toy, source, other):
    tested = sorted((source / "JPEGImages-test").iterdir())
    copies = []
    for split, image in zip(("train", "val"), tested, strict=False):
        copies.append((source / f"ImageSets/Main/{split}.txt").read_text().split()[0])
        shutil.copy(image, next(source.glob(f"JPEGImages-trainval/{copies[-1]}.*")))
    prepare(other, "scenes", source)
    (spec,), _ = resolve(Request(["toy"], dataset="scenes", settings={"test_images": 1}))
    inputs = InputCache(other).inputs(spec)
    used = [sample.id for sample in (*inputs.training.samples, *inputs.unlabelled(inputs.tests[0]))]
    assert len(used) == 12 + 3 - 2 and not set(copies) & set(used)
    assert "being test images too: 1." in " ".join(run_toy(where=other).runs[0].record.protocol_notes)

    for path in (source / "JPEGImages-trainval").iterdir():
        shutil.copy(tested[0], path)
    prepare(other, "scenes", source)
    with pytest.raises(VlbenchError, match="Every training image of 'scenes' is also a test image"):
        run_toy(where=other)


def across_datasets(source, workspace, target_split):
    """The inputs of a benchmark that trains on `source` and tests on `target`, the folder beside it."""
    for name, folder in (("scenes", source), ("target", source.with_name("target"))):
        prepare(workspace, name, folder)
    benchmark = source.with_name("across.yaml")
    benchmark.write_text(
        "format: 1\ntask: few-shot\ndataset: scenes\ntest_split: test\n"
        f"target: {{dataset: target, test_split: {target_split}, classes: {{ship: ship}}}}\n"
    )
    (spec,), _ = resolve(Request(["toy"], benchmark=benchmark))
    return InputCache(workspace).inputs(spec)


def test_copies_of_the_targets_test_images_are_not_trained_on(source, other):
    write_scenes(source.with_name("target"), 4, 2, 2, size=128, seed=9)
    copied = across_datasets(source, other, "test").training.samples[0]
    shutil.copy(next(source.parent.glob("target/JPEGImages-test/*")), copied.path)
    inputs = across_datasets(source, other, "test")
    assert inputs.test_copies == 1
    assert copied.id not in [sample.id for sample in inputs.training.samples]


def test_a_tested_training_split_is_not_adapted_on(source, other):
    write_scenes(source.with_name("target"), 4, 2, 2, size=128, seed=9)
    (source.with_name("target") / "ImageSets/Main/val.txt").unlink()
    inputs = across_datasets(source, other, "train")
    assert len(inputs.tests[1].samples) == 4
    assert inputs.unlabelled(inputs.tests[1]) == []
