import numpy as np
import pytest
from scipy import stats

from benchmarks.bootstrap_coverage import Scenario, coverage, matched, simulate_image
from vlbench.boxes import Objects
from vlbench.metrics.zero_shot import ZeroShotEvaluator
from vlbench.stats.bootstrap import draw_counts, resampled_maps, resampled_zero_shot
from vlbench.stats.intervals import percentile_interval, t_interval

ONE_CLASS = Scenario(1, 1, "11-point")


@pytest.mark.parametrize("ap", ["11-point", "area"])
@pytest.mark.parametrize("size", [4, 25])
def test_reweighting_equals_scoring_each_resample_afresh(ap, size):
    rng, scenario = np.random.default_rng(size), Scenario(size, 4, ap)
    images = [simulate_image(rng, scenario) for _ in range(size)]
    for objects, _ in images:
        objects.difficult[1:] = rng.random(len(objects) - 1) < 0.2
    counts = draw_counts(size, 150, rng)
    afresh = [
        matched([images[index] for index in np.repeat(np.arange(size), column)], 0, scenario).summary()
        for column in counts.T
    ]
    assert (counts.sum(axis=0) == size).all()
    assert size > 4 or any(summary.left_out for summary in afresh)
    found = resampled_maps(matched(images, 0, scenario), counts)
    assert found == pytest.approx([summary.map for summary in afresh], abs=1e-12)


def test_a_resample_with_no_objects_has_no_score_and_enters_no_interval():
    objects, found = simulate_image(np.random.default_rng(1), ONE_CLASS)
    nothing = Objects(objects.quads[:0], objects.labels[:0], objects.difficult[:0])
    evaluator = matched([(objects, found), (nothing, found)], 0, ONE_CLASS)
    both, empty = maps = resampled_maps(evaluator, np.uint8([[1, 0], [1, 2]]))
    assert 0 < both == pytest.approx(evaluator.summary().map)
    assert np.isnan(empty)
    assert percentile_interval(maps) == (both, both)


def test_a_class_that_is_never_found_scores_zero():
    objects, (found, _) = simulate_image(np.random.default_rng(1), ONE_CLASS)
    evaluator = matched([(objects, [found[:0]])], 0, ONE_CLASS)
    assert resampled_maps(evaluator, np.uint8([[1, 3]])).tolist() == [0, 0]


def test_intervals_hold_the_true_difference_about_95_times_in_100():
    truth, share, width = coverage(Scenario(80, 2, "area"), trials=300, resamples=200, population=3000)
    assert truth > width / 4
    assert 0.92 <= share <= 0.98


def test_the_interval_over_seeds_is_students():
    values = [1.0, 2.5, -0.5]
    assert t_interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert t_interval([1.0]) is None


def test_zero_shot_reweighting_equals_scoring_each_resample_afresh():
    rng, scenario = np.random.default_rng(0), Scenario(40, 4, "11-point")
    images = [simulate_image(rng, scenario) for _ in range(40)]

    def evaluated(indices):
        evaluator = ZeroShotEvaluator(["a", "b"], ["c", "d"])
        for index in indices:
            objects, (everything, unseen_only) = images[index]
            evaluator.add(everything, unseen_only if index % 3 else None, objects)
        return evaluator

    counts = draw_counts(40, 20, rng)
    afresh = [evaluated(np.repeat(np.arange(40), column)).metrics() for column in counts.T]
    found = resampled_zero_shot(evaluated(range(40)), counts)
    assert list(found) == ["zsd/map", "gzsd/map/seen", "gzsd/map/unseen", "gzsd/map/hm"]
    for key, maps in found.items():
        assert 100 * maps == pytest.approx([metrics[key] for metrics in afresh])
