"""How often `vlbench compare`'s interval over images holds the true difference, and how long it takes.

    python benchmarks/bootstrap_coverage.py [--trials 1000]
    python benchmarks/bootstrap_coverage.py --speed

Two simulated detectors are run on a large population of images, and their difference there is the truth.
Each trial draws a test set from the population and makes an interval from it. Images differ in how crowded
and how hard they are, classes in how common they are, and both detectors tend to miss the same objects.
"""

import argparse
import math
import time
from dataclasses import dataclass

import numpy as np

from vlbench.boxes import Detections, Objects
from vlbench.geometry.convert import hboxes_to_quads
from vlbench.metrics.evaluator import Evaluator, Rule
from vlbench.stats.bootstrap import draw_counts, resampled_maps
from vlbench.stats.intervals import percentile_interval

# The detectors find 84% and 79% of the objects, or 85% and 75%. 11-point AP jumps where that crosses 80%.
NEAR_A_STEP, BETWEEN_STEPS = (0.6, 0.3), (0.7, 0.1)


@dataclass(frozen=True)
class Scenario:
    images: int
    classes: int
    ap: str
    false: int = 4
    """Each detector's false detections in an average image."""
    skills: tuple[float, float] = NEAR_A_STEP
    objects: int = 5
    unevenness: float = 0.0
    """The range of the classes' difficulty. With none, all have the same final recall."""


SCENARIOS = (
    Scenario(50, 1, "area"),
    Scenario(200, 5, "area"),
    Scenario(50, 1, "11-point"),
    Scenario(200, 1, "11-point"),
    Scenario(200, 5, "11-point", skills=BETWEEN_STEPS),
    Scenario(200, 5, "11-point", false=40),
    Scenario(200, 5, "11-point", unevenness=2),
    Scenario(1000, 20, "11-point", unevenness=2),
    Scenario(200, 5, "11-point"),
)


def simulate_image(rng, scenario):
    """Its objects, and each detector's detections."""
    count, hardness, classes = rng.geometric(1 / scenario.objects), rng.normal(), scenario.classes
    shares = 1 / np.arange(1, classes + 1)
    labels = rng.choice(classes, count, p=shares / shares.sum())
    left = 30.0 * np.arange(count)
    quads = hboxes_to_quads(np.stack([left, 0 * left, left + 20, 0 * left + 20], axis=1))
    visibility = rng.normal(size=count) - hardness + scenario.unevenness * (0.5 - (labels + 0.5) / classes)
    found = []
    for skill in scenario.skills:
        strength = skill + visibility + rng.normal(0, 0.7, count) + rng.normal(0, 0.4)
        seen, wrong = strength > -1, rng.poisson(scenario.false)
        found.append(
            Detections(
                np.concatenate([quads[seen], np.tile(quads[:1] + 100, (wrong, 1))]),
                np.float32([*strength[seen], *rng.normal(0.5 * hardness - 1, 1, wrong)]),
                np.concatenate([labels[seen], rng.integers(classes, size=wrong)]),
            )
        )
    return Objects(quads, labels, np.zeros(count, bool)), found


def matched(images, detector, scenario):
    evaluator = Evaluator([str(label) for label in range(scenario.classes)], Rule(ap=scenario.ap))
    for objects, found in images:
        evaluator.add(found[detector], objects)
    return evaluator


def coverage(scenario, trials, resamples=1000, population=20_000):
    """The true difference, the share of intervals that hold it, and their mean width."""
    rng = np.random.default_rng(0)
    everything = [simulate_image(rng, scenario) for _ in range(population)]
    a, b = (matched(everything, detector, scenario).summary().map for detector in (0, 1))
    intervals = []
    for _ in range(trials):
        images = [everything[index] for index in rng.integers(population, size=scenario.images)]
        counts = draw_counts(scenario.images, resamples, rng)
        first, second = (resampled_maps(matched(images, detector, scenario), counts) for detector in (0, 1))
        intervals.append(percentile_interval(first - second))
    low, high = np.transpose(intervals)
    return a - b, np.mean((low <= a - b) & (a - b <= high)), np.mean(high - low)


def speed():
    """One cell of DIOR's size, which `compare` repeats for each method, seed and condition."""
    rng = np.random.default_rng(0)
    for false in (100, 1000):
        scenario = Scenario(11_738, 20, "11-point", false, objects=11)
        counts = draw_counts(scenario.images, 1000, rng)
        distinct = [simulate_image(rng, scenario) for _ in range(1000)]
        images = [distinct[index % len(distinct)] for index in range(scenario.images)]
        resampled_maps(matched(images[:10], 0, scenario), counts)  # compiles
        start = time.process_time()
        evaluator = matched(images, 0, scenario)
        middle = time.process_time()
        resampled_maps(evaluator, counts)
        print(
            f"{false} false detections an image: {middle - start:.2f} s to match, "
            f"{time.process_time() - middle:.2f} s for 1,000 resamples"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    if arguments.speed:
        return speed()
    print("AP | Images | Classes | False an image | Recall near a step | True difference | Width | Coverage")
    for scenario in SCENARIOS:
        truth, share, width = coverage(scenario, arguments.trials)
        error = math.sqrt(share * (1 - share) / arguments.trials)
        setting = (
            scenario.ap,
            scenario.images,
            scenario.classes,
            scenario.false,
            scenario.skills == NEAR_A_STEP and not scenario.unevenness,
        )
        found = f"{100 * truth:.1f}", f"{100 * width:.1f}", f"{share:.1%} ± {100 * error:.1f}"
        print(*setting, *found, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
