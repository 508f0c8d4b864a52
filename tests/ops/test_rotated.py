import math

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.devices import each_device
from tests.geometry.reference import greedy_nms, ious, random_rboxes, rbox_polygons
from vlbench.ops import box_iou_rotated, nms_rotated, rotated


def torch_formula(a, b, mode="iou", aligned=False):
    # Any tensor that is not made from the inputs lands on the wrong device, as it would beside a GPU.
    with torch.device("meta"):
        return rotated.iou_on_device(a, b, mode == "iof", aligned)


def on_cuda(a, b, mode="iou", aligned=False):
    result = box_iou_rotated(a.cuda(), b.cuda(), mode, aligned)
    assert result.is_cuda
    return result.cpu()


each_path = pytest.mark.parametrize(
    "iou", [box_iou_rotated, torch_formula, pytest.param(on_cuda, marks=pytest.mark.cuda)]
)

# Round values make shared edges and corners; the nudges make edges that are almost parallel.
lengths = st.integers(1, 6).map(float) | st.floats(0.01, 6)
positions = st.integers(-3, 3).map(float) | st.floats(-3, 3)
nudges = st.sampled_from([0, 1e-15, -1e-12, 1e-9, -1e-7, 1e-4])
angles = st.floats(-7, 7) | st.builds(lambda n, nudge: n * math.pi / 4 + nudge, st.integers(-8, 8), nudges)
rboxes = st.tuples(positions, positions, lengths, lengths, angles)


def boxes(count, seed=0, **options):
    return torch.from_numpy(random_rboxes(np.random.default_rng(seed), count, **options))


@each_path
@settings(max_examples=150)
@given(
    st.lists(rboxes, min_size=1, max_size=4), st.sampled_from([1e-6, 1, 1e6]), st.sampled_from(["iou", "iof"])
)
@example([(0, 0, 2, 2, 0), (2, 0, 2, 2, 0), (2, 2, 2, 2, math.pi / 2), (0, 0, 2, 2, math.pi)], 1, "iou")
def test_iou_equals_shapely(iou, rows, scale, mode):
    scaled = torch.tensor(np.multiply(rows, [scale] * 4 + [1.0]))
    polygons = rbox_polygons(rows)
    np.testing.assert_allclose(iou(scaled, scaled, mode), ious(polygons, polygons, mode, 1e-11), atol=1e-7)


@each_path
@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_float32_boxes_of_very_different_sizes_far_from_the_origin(iou, mode):
    rng = np.random.default_rng(0)
    rows = random_rboxes(rng, 80, scene=2)
    rows[:, :2] += 20_000
    rows[:, 2:4] = 10 ** rng.uniform(-3, 5, (80, 2))
    a = torch.tensor(rows, dtype=torch.float32)
    polygons = rbox_polygons(a.numpy() - [20_000, 20_000, 0, 0, 0])
    np.testing.assert_allclose(iou(a, a, mode), ious(polygons, polygons, mode), atol=1e-6)


@each_path
def test_disjoint_boxes_give_exactly_zero_across_chunks(iou, monkeypatch):
    monkeypatch.setattr(rotated, "BOUNDS_TESTS_PER_CHUNK", 5000)
    monkeypatch.setattr(rotated, "OVERLAPS_PER_CHUNK", 500)
    a, b = boxes(7), boxes(2100, seed=1)
    expected = ious(rbox_polygons(a.numpy()), rbox_polygons(b.numpy()))
    for ours in (iou(a, b).numpy(), iou(b, a).numpy().T):
        np.testing.assert_allclose(ours, expected, atol=1e-12)
        assert np.array_equal(ours == 0, expected == 0)


@each_path
@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_aligned_is_the_diagonal(iou, mode):
    a, b = boxes(100), boxes(100, seed=1)
    torch.testing.assert_close(iou(a, b, mode, aligned=True), iou(a, b, mode).diagonal())


@each_path
@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_boxes_with_no_finite_area_overlap_nothing(iou, mode):
    rows = [[0, 0, 4, 4, 0.3], [0, 0, 0, 4, 0.3], [0, 0, 0, 0, 0], [0, 0, -4, -4, 0.3], [0, 0, 4, -4, 0]]
    for value in (math.nan, math.inf, -math.inf):
        rows += [[value if k == column else rows[0][k] for k in range(5)] for column in range(5)]
    a = torch.tensor(rows)
    expected = torch.zeros(len(a), len(a))
    expected[0, 0] = 1
    assert torch.equal(iou(a, a, mode), expected)
    assert torch.equal(iou(a, a, mode, aligned=True), expected.diagonal())
    assert nms_rotated(a, torch.ones(len(a)), 0.1).tolist() == list(range(len(a)))


@each_path
def test_empty_input(iou):
    none, some = boxes(0), boxes(3)
    assert iou(none, some).shape == (0, 3)
    assert iou(some, none).shape == (3, 0)
    assert iou(none, none, aligned=True).shape == (0,)


@each_device
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_any_float_type_as_a_strided_view_with_gradients(device, dtype):
    wide = torch.cat([boxes(30), torch.linspace(1, 0, 30)[:, None]], 1).to(device, dtype).requires_grad_()
    a, scores = wide[:, :5], wide[:, 5]
    polygons = rbox_polygons(a.detach().double().cpu().numpy())
    expected = ious(polygons, polygons)
    result = box_iou_rotated(a, a)
    assert (result.dtype, result.device) == (torch.promote_types(dtype, torch.float32), a.device)
    np.testing.assert_allclose(result.cpu(), expected, atol=1e-6)
    assert nms_rotated(a, scores, 0.1).tolist() == greedy_nms(expected, scores.tolist(), 0.1)


@each_device
@pytest.mark.parametrize("labelled", [False, True])
def test_nms_equals_brute_force_with_tied_scores(device, labelled):
    rng = np.random.default_rng(0)
    a, scores, labels = boxes(150), rng.integers(10, size=150) / 10, rng.integers(3, size=150)
    polygons = rbox_polygons(a.numpy())
    groups = torch.tensor(labels, device=device) if labelled else None
    kept = nms_rotated(a.to(device), torch.tensor(scores, device=device), 0.2, groups)
    assert (kept.dtype, kept.device.type) == (torch.int64, device)
    assert kept.tolist() == greedy_nms(ious(polygons, polygons), scores, 0.2, labels if labelled else None)
    assert nms_rotated(a[:0].to(device), torch.empty(0, device=device), 0.2).shape == (0,)


@pytest.mark.cuda
def test_anchor_assignment_on_a_gpu_equals_the_cpu_in_bounded_memory():
    objects, anchors = boxes(600, scene=800).float(), boxes(120_000, seed=1, scene=800).float()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    result = on_cuda(objects, anchors)
    assert torch.cuda.max_memory_allocated() - before < 2**30
    assert (result - box_iou_rotated(objects, anchors)).abs().max() < 1e-6


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match="N x 5"):
        box_iou_rotated(torch.ones(2, 4), boxes(2))
    with pytest.raises(ValueError, match="'iou' or 'iof'"):
        box_iou_rotated(boxes(2), boxes(2), "giou")
    with pytest.raises(ValueError, match="as many boxes"):
        box_iou_rotated(boxes(2), boxes(3), aligned=True)
    with pytest.raises(ValueError, match="one device"):
        box_iou_rotated(boxes(2), boxes(2).to("meta"))
