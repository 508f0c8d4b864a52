"""On real runs of the toy method, against a plain bootstrap through the evaluator."""

import json
import shutil
import subprocess
import sys
from statistics import fmean

import numpy as np
import pytest

from tests.report.toy_runs import SHIFTED, make_toy_runs
from vlbench.data.dataset import open_dataset
from vlbench.data.prepare import prepare
from vlbench.data.synthetic import write_scenes
from vlbench.errors import VlbenchError
from vlbench.metrics.evaluator import Evaluator, Rule
from vlbench.report.build import build_report
from vlbench.report.compare import compare
from vlbench.report.page.gallery import make_gallery
from vlbench.report.pairs import find_pair
from vlbench.report.runs import load_runs
from vlbench.results.predictions import read_predictions
from vlbench.results.store import Store


def test_every_method_seed_and_condition_gets_the_same_resamples(toy_runs):
    store, dataset = Store(toy_runs.results), open_dataset(toy_runs, "scenes")
    samples, rng = dataset.samples("test"), np.random.default_rng(0)
    draws = [np.sort(rng.integers(len(samples), size=len(samples))) for _ in range(100)]

    def maps(cell):
        found = [one for _, one in read_predictions(store.folder("predict", cell.predict_job))]
        for draw in draws:
            evaluator = Evaluator(dataset.classes, Rule("rectangle"))
            for index in draw:
                evaluator.add(found[index], samples[index].objects)
            yield 100 * evaluator.summary().map

    gaps, scores = {}, {}
    for run in load_runs(store):
        sign = 1 if run.record.variant.get("toy.shift") else -1
        for cell, metrics in run.scored:
            gaps[cell.condition] = gaps.get(cell.condition, 0) + sign * np.array([*maps(cell)]) / 2
            scores.setdefault((sign, cell.condition), {})[run.record.seed] = metrics["map"]
    assert len({value for by_seed in scores.values() for value in by_seed.values()}) == 20
    noise = np.mean([gaps[name] for name in gaps if name != "clean"], axis=0)

    result = compare(SHIFTED, "toy", toy_runs, resamples=100)
    assert list(result.differences)[:2] == ["id_map", "noise_map"]
    assert "ood_map" not in result.differences
    for key, expected in (("id_map", gaps["clean"]), ("noise_map", noise)):
        low, high = result.differences[key].over_images
        assert low < high
        assert [low, high] == pytest.approx(np.quantile(expected, [0.025, 0.975], method="weibull"))
    clean = result.differences["id_map"]
    assert [clean.a, clean.b] == pytest.approx([fmean(scores[sign, "clean"].values()) for sign in (1, -1)])
    assert clean.by_seed == pytest.approx({s: scores[1, "clean"][s] - scores[-1, "clean"][s] for s in (0, 1)})


def test_the_command_needs_neither_torch_nor_the_method(toy_runs):
    script = "import sys; sys.modules['torch'] = None; from vlbench.cli import app; app()"
    command = [
        sys.executable,
        "-c",
        script,
        "compare",
        SHIFTED,
        "toy",
        "--workspace",
        toy_runs.root,
        "--json",
    ]
    result = json.loads(subprocess.check_output(command, text=True))
    assert result["seeds"] == [0, 1]
    assert "does not cover seeds" in " ".join(result["notes"])


def test_what_is_missing_or_changed_is_named(toy_runs, tmp_path):
    shutil.copytree(toy_runs.results, tmp_path / "results")
    with pytest.raises(VlbenchError, match=r"needs the test data.*vlbench prepare scenes"):
        compare(SHIFTED, "toy", tmp_path)

    shutil.copytree(toy_runs.datasets, tmp_path / "datasets")
    shutil.rmtree(tmp_path / "results" / "jobs" / "predict")
    with pytest.raises(VlbenchError, match="needs the predictions of toy, seed 0, under clean"):
        compare(SHIFTED, "toy", tmp_path)

    dataset = open_dataset(tmp_path, "scenes")
    first, second, *_ = (dataset.layout.label_files("test", "oriented")[key] for key in dataset.ids["test"])
    assert str(tmp_path) in first
    shutil.copyfile(second, first)
    with pytest.raises(VlbenchError, match="labels of 'scenes' are not those that were scored"):
        compare(SHIFTED, "toy", tmp_path)


@pytest.mark.parametrize("tiles", ["{size: 96, overlap: 32}", "{rule: even, size: 96}"])
def test_a_tiled_benchmark_with_a_second_dataset(tmp_path, tiles):
    write_scenes(tmp_path / "elsewhere", train=1, val=1, test=5, size=160)
    prepare(tmp_path, "other", tmp_path / "elsewhere")
    (protocol := tmp_path / "mine.yaml").write_text(
        f"format: 1\ntask: few-shot\ndataset: scenes\ntest_split: test\ntiles: {tiles}\n"
        "target: {dataset: other, test_split: test, "
        "classes: {ship: ship, vehicle: vehicle, airplane: airplane, storage tank: storage tank}}"
    )
    workspace = make_toy_runs(tmp_path, protocol, seeds=(0,))
    (table,) = build_report(workspace).tables
    rows = compare(SHIFTED, "toy", workspace, resamples=100).differences
    assert list(rows) == ["id_map", "ood_map"]
    assert any(row.b for row in rows.values())
    for key, row in rows.items():
        assert row.b == pytest.approx(table.lines[0].values[key])
    assert [picture.size for picture in make_gallery(workspace, table).pictures] == [(96, 96)] * 2 + [
        (160, 160)
    ] * 2


def test_too_few_resamples_are_refused(tmp_path):
    with pytest.raises(VlbenchError, match="Use 100 or more"):
        compare("a", "b", tmp_path, resamples=20)


def pair(results, a="retinanet", b="fcos", settings=(), **chosen):
    return find_pair(load_runs(results.store), a, b, chosen, settings)


def test_only_seeds_and_cells_that_both_have_are_paired(results):
    for seed in (0, 1, 2, 3):
        results.run("retinanet", dict.fromkeys(["clean", "fog", "snow", "haze"], 1.0), seed=seed)
    for seed, conditions in ((2, ["clean", "fog", "haze"]), (1, ["clean"]), (0, ["clean", "fog"])):
        results.run("fcos", dict.fromkeys(conditions, 1.0), seed=seed)
    found = pair(results)
    order = [(run.record.method, run.record.seed) for run in found.runs]
    assert order == [("retinanet", 0), ("retinanet", 2), ("fcos", 0), ("fcos", 2)]
    assert (found.cells, found.left_out) == ({("dior", "clean"), ("dior", "fog")}, {1, 3})


def test_the_protocol_is_found_or_asked_for(results):
    for method in ("retinanet", "fcos"):
        results.run(method)
        results.run(method, variant={"severity": 5})
    assert pair(results).protocol.settings == ()
    assert pair(results, settings=["severity=5"]).protocol.settings == ("severity=5",)
    with pytest.raises(VlbenchError, match=r"(?s)other ways than that.*--preset paper --set severity=5"):
        pair(results, settings=["severity=1"])
    for method in ("retinanet", "fcos"):
        results.run(method, preset="small")
    with pytest.raises(VlbenchError, match=r"(?s)several ways.*--preset paper.*--preset small"):
        pair(results)
    assert pair(results, preset="small").protocol.preset == "small"


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("retinanet", "fcs", "Did you mean fcos"),
        ("fcos", "fcos", "two different"),
        ("retinanet", "fcos", "share no seed"),
        ("retinanet", "su", "share no benchmark"),
    ],
)
def test_rows_that_cannot_be_compared(results, a, b, message):
    results.run("retinanet", seed=0)
    results.run("fcos", seed=1)
    results.zero_shot("su")
    with pytest.raises(VlbenchError, match=message):
        pair(results, a, b)
