import torch

from tests.devices import each_device
from tests.methods.yolo.networks import overlap
from vlbench.methods.yolo import oriented


def random_cells(count, classes):
    generator = torch.Generator().manual_seed(0)
    boxes = torch.rand(count, 5, generator=generator) * torch.tensor([90, 90, 30, 30, 3.0])
    boxes[:, 2:4] += 10
    return boxes, torch.rand(count, classes, generator=generator) ** 12


@each_device
def test_rotated_boxes_match_greedy_nms_on_ultralytics_corners(device):
    from ultralytics.utils.ops import xywhr2xyxyxyxy

    boxes, scores = random_cells(60, 2)
    corners, kept = xywhr2xyxyxyxy(boxes).numpy(), []
    for index in scores.flatten().argsort(descending=True).tolist():
        cell, label = divmod(index, 2)
        rivals = (overlap(corners[cell], corners[other]) for other, same in kept if same == label)
        if scores[cell, label] > 0.01 and max(rivals, default=0) <= 0.1:
            kept.append((cell, label))
    found = oriented.select(boxes.to(device), scores.to(device))
    assert found.labels.tolist() == [label for _, label in kept]
    assert (
        min(overlap(quad, corners[cell]) for quad, (cell, _) in zip(found.quads, kept, strict=True)) > 0.999
    )


def test_only_the_best_candidates_enter_nms(monkeypatch):
    monkeypatch.setattr(oriented, "MAX_CANDIDATES", 5)
    monkeypatch.setattr(oriented, "NMS_IOU", 1.0)
    boxes, scores = random_cells(60, 2)
    assert oriented.select(boxes, scores).scores.tolist() == scores.flatten().topk(5).values.tolist()
    assert len(oriented.select(boxes, scores * 0)) == 0
