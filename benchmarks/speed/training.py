"""Times RetinaNet's training steps beside MMRotate's stock loop, on the same images with the same optimiser.

    python benchmarks/speed/training.py --workspace DIR --steps 3
    python benchmarks/speed/training.py --workspace DIR --preset small --steps 20

The workspace needs `vlbench prepare dior`. A step's time runs from one update of the weights to the next, so
it includes loading and logging, and leaves out building the network and the first step.
"""

import argparse
import sys
import tempfile
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import stock
from torch.optim.optimizer import register_optimizer_step_post_hook

import vlbench
from vlbench.methods.interface import Setup
from vlbench.methods.training.loop import initial_network
from vlbench.methods.training.recipe import Recipe
from vlbench.methods.training.supervised import plan_supervised
from vlbench.progress import Monitor
from vlbench.results.store import Store
from vlbench.runner.execute import execute
from vlbench.runner.plan import make_plan
from vlbench.runner.provenance import best_device
from vlbench.runner.request import resolve
from vlbench.settings import parse_assignments
from vlbench.workspace import Workspace

BATCH = 2


def seconds_an_image(train):
    updates = []
    with register_optimizer_step_post_hook(lambda *_: updates.append(time.perf_counter())):
        train()
    return np.median(np.diff(updates)) / BATCH


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workspace", required=True)
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--batches", type=int, default=1, help="the steps in an epoch")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--workers", type=int, default=stock.WORKERS, help="the peer's loading processes")
    options = parser.parse_args()
    workspace = Workspace.at(options.workspace)
    settings = parse_assignments(options.set)
    (spec,), _ = resolve(vlbench.Request(["retinanet"], preset=options.preset, settings=settings))
    (planned,) = make_plan([spec], workspace, Monitor()).runs
    training = replace(
        planned.inputs.training, samples=planned.inputs.training.samples[: BATCH * options.batches]
    )
    blueprint, size = planned.method.blueprint, spec.settings.image_size

    def ours():
        setup = Setup(spec.method.name, spec.preset, 0, spec.settings, {}, training, workspace)
        job = plan_supervised(setup, blueprint, Recipe(steps=options.steps), []).train
        with tempfile.TemporaryDirectory() as folder:
            for failure in execute([[job]], Store(Path(folder)), Monitor()):
                sys.exit(failure.message)

    def theirs():
        detector = stock.plain_detector(initial_network(blueprint, seed=0))
        with redirect_stdout(None), stock.kernels():
            stock.train(detector, training.samples, training.classes, size, options.steps, options.workers)

    our_time, their_time = seconds_an_image(ours), seconds_an_image(theirs)
    print(f"Seconds an image at {size} px, on {best_device()}:")
    print(f"vlbench {our_time:.3g}, MMRotate {their_time:.3g}: {their_time / our_time:.2f}x")


if __name__ == "__main__":
    main()
