"""Small YOLO networks, and images whose objects are known exactly."""

import cv2
import numpy as np
from shapely import Polygon, affinity, box

from vlbench.boxes import Objects
from vlbench.methods.training.loop import initial_network
from vlbench.methods.training.views import View
from vlbench.methods.yolo.plan import OrientedBlueprint, ultralytics_version
from vlbench.methods.yolo.zero_shot_plan import HorizontalBlueprint


def blueprint(oriented=True, scale="n", classes=("a", "b"), pretrained=None):
    kind = OrientedBlueprint if oriented else HorizontalBlueprint
    return kind(scale, classes, 160, pretrained, ultralytics_version())


def network(seed=0, **changes):
    return initial_network(blueprint(**changes), seed)


def rectangle_view(height, width, degrees, label=1):
    """One white 40 x 16 rectangle, off centre."""
    x, y = 0.55 * width, 0.45 * height
    corners = np.array(affinity.rotate(box(x - 20, y - 8, x + 20, y + 8), degrees).exterior.coords[:4])
    image = np.zeros((height, width, 3), np.uint8)
    cv2.fillConvexPoly(image, corners.round().astype(np.int32), (255, 255, 255))
    quads = corners.reshape(1, 8).astype(np.float32)
    return View("view", image, Objects(quads, np.array([label]), np.array([False])))


def overlap(first, second):
    a, b = (Polygon(np.reshape(quad, (4, 2))) for quad in (first, second))
    return a.intersection(b).area / a.union(b).area
