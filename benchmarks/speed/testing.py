"""Times `retinanet+vlrotate` on 21 conditions, beside imagecorruptions and MMRotate's test loop and metric.

    python benchmarks/speed/testing.py --workspace demo --dataset synthetic --preset small
    python benchmarks/speed/testing.py --workspace DIR --set steps=1 --set test_images=1 --candidates 2000

Give the options of a `vlbench run`. It trains first if it must, and that is not timed. Both sides load the
weights, and decode, corrupt, detect and score. It fails if their clean or cloudy mAPs differ by over 0.1.
Under the other conditions each library makes its own pixels, unless `--same-pixels` gives the peer ours: then
all 21 must agree, and the times are of the networks and metrics alone.
"""

import argparse
import shutil
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import stock
import torch

import vlbench
from vlbench.data.images import read_image
from vlbench.methods.mmrotate.config import stock_config
from vlbench.methods.training.supervised import WEIGHTS_FILE
from vlbench.progress import Monitor
from vlbench.results.store import Store
from vlbench.runner.execute import due_groups, execute
from vlbench.runner.plan import make_plan
from vlbench.runner.provenance import best_device
from vlbench.runner.request import resolve
from vlbench.settings import parse_assignments
from vlbench.workspace import Workspace

METHOD = "retinanet+vlrotate"
TOLERANCE = 0.1


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def plain_network(planned, store):
    network = planned.method.blueprint.build()
    network.load(store.folder("train", planned.record.train_job) / WEIGHTS_FILE)
    for predictor in network.site.class_predictors:
        predictor.register_forward_hook(network._merge_scores)
    return network.to(best_device())


def let_pass(count, planned, store):
    """A barely trained model passes no score, which would spare us the box tower and both sides NMS."""
    network, image = plain_network(planned, store), read_image(planned.inputs.tests[0].samples[0].path)
    with torch.no_grad():
        logits, _ = network.detector(*network.batch([image]))
    threshold = torch.cat([level.flatten() for level in logits]).topk(count).values[-1].sigmoid()
    stock_config(network.blueprint.detector.config).model.test_cfg.score_thr = float(threshold)


def ours(planned, store):
    """In a results folder that holds only the trained weights."""
    with tempfile.TemporaryDirectory() as folder:
        fresh = Store(Path(folder))
        shutil.copytree(*(each.folder("train", planned.record.train_job) for each in (store, fresh)))
        start = clocks()
        finish(planned.goals, fresh)
        seconds = clocks() - start
        jobs = {cell.condition: fresh.job("score", cell.score_job) for cell in planned.record.cells}
    return seconds, {name: job.metrics["map"] for name, job in jobs.items() if job}


def theirs(planned, store, workers, same_pixels):
    (test,), settings, start = planned.inputs.tests, planned.spec.settings, clocks()
    conditions = [condition for condition in test.conditions if condition.name in settings.conditions]
    size = min(settings.image_size, max(test.samples[0].height, test.samples[0].width))
    with redirect_stdout(None), stock.kernels():
        detector = stock.plain_detector(plain_network(planned, store))
        scores = stock.test(detector, test.samples, test.classes, conditions, size, workers, same_pixels)
    return clocks() - start, scores


def finish(goals, store):
    for failure in execute(due_groups(goals, store), store, Monitor()):
        sys.exit(f"{failure.title}: {failure.message}")


def warm_up(test):
    """Both libraries compile kernels on first use."""
    with stock.kernels():
        pass
    sample = replace(test.samples[0], height=64, width=64)
    image = read_image(sample.path)[:64, :64].copy()
    for condition in test.conditions:
        if condition.origin == "generated":
            condition.apply(sample, image)
            stock.corrupt(image, condition.severity, condition.name)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workspace", required=True)
    parser.add_argument("--dataset")
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--candidates", type=int, help="lower the threshold until this many scores pass")
    parser.add_argument("--same-pixels", action="store_true")
    parser.add_argument("--workers", type=int, default=stock.WORKERS, help="the peer's loading processes")
    options = parser.parse_args()
    workspace, settings = Workspace.at(options.workspace), parse_assignments(options.set)
    request = vlbench.Request([METHOD], dataset=options.dataset, preset=options.preset, settings=settings)
    (planned,), store = make_plan(resolve(request)[0], workspace, Monitor()).runs, Store(workspace.results)
    finish([planned.method.train], store)
    if options.candidates:
        let_pass(options.candidates, planned, store)
    warm_up(planned.inputs.tests[0])

    (our_time, our_map), (their_time, their_map) = (
        ours(planned, store),
        theirs(planned, store, options.workers, options.same_pixels),
    )
    print(f"{len(planned.inputs.tests[0].samples)} images x {len(our_map)} conditions, on {best_device()}")
    for clock, mine, peers in zip(("Wall", "This process's CPU"), our_time, their_time, strict=True):
        print(f"{clock}: vlbench {mine:.1f} s, the peer {peers:.1f} s: {peers / mine:.2f}x")
    for name in our_map:
        print(f"{name:20}{our_map[name]:8.3f}{their_map[name]:8.3f}")
    compared = [name for name in our_map if options.same_pixels or name in ("clean", "cloudy")]
    if any(abs(our_map[name] - their_map[name]) > TOLERANCE for name in compared):
        sys.exit("The two disagree.")


if __name__ == "__main__":
    main()
