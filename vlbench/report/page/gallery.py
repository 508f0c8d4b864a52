"""A few test images under each condition, with each method's stored detections."""

import base64
import io
from dataclasses import dataclass

import numpy as np
import PIL.Image

from vlbench.boxes import Detections, Image, Objects
from vlbench.data.images import read_image
from vlbench.data.tiles import Tile, crop
from vlbench.errors import VlbenchError
from vlbench.figures.scenes import busiest_tile, class_colour, most_varied
from vlbench.report.evidence import Evidence
from vlbench.report.table import Table
from vlbench.results.predictions import read_shard, shard_path
from vlbench.runner.predicting import SHARD_IMAGES
from vlbench.workspace import Workspace

# These bound the size of the page.
IMAGES = 2
LONGEST_SIDE = 480
MOST_DETECTIONS = 50
LOWEST_SCORE = 0.05

Box = list[float]
"""Four corners, a label and, for a detection, a score."""


@dataclass(frozen=True)
class Picture:
    image: str
    condition: str
    source: str
    size: tuple[int, int]
    """In the pixels that its boxes are given in."""
    objects: list[Box]
    detections: list[list[Box] | None]
    """For each of the gallery's methods, or None if it was not tested under this condition."""


@dataclass(frozen=True)
class Gallery:
    methods: list[str]
    classes: list[tuple[str, str]]
    """Names and colours."""
    pictures: list[Picture]
    notes: list[str]


def make_gallery(workspace: Workspace, table: Table) -> Gallery:
    """From each row's first seed. It raises if the workspace lacks the data or the predictions."""
    rows = [(line.label, line.runs[0]) for line in table.lines if line.runs and not line.gain]
    evidence = Evidence(workspace, rows[0][1])
    cells = {(cell.dataset, cell.condition): cell for _, run in rows for cell, _ in run.scored}
    pictures, undrawn = [], []
    for place, cell in cells.items():
        if (condition := evidence.condition(cell)) is None:
            undrawn.append(cell.condition)
            continue
        test, _ = evidence.labels(cell)
        # Images of the first shard, so that no other need be read.
        shards = [
            read_shard(shard_path(evidence.predictions(run, own)[0], 0))
            if (own := run.cell(*place))
            else None
            for _, run in rows
        ]
        for sample in most_varied(test.samples[:SHARD_IMAGES], IMAGES):
            tile, objects = busiest_tile(test, sample)
            frame = Tile(0, 0, tile.width, tile.height) if test.scores_tiles else tile
            key = test.scored_id(sample, tile)
            pictures.append(
                Picture(
                    f"{test.name} {sample.id}",
                    condition.name,
                    _jpeg(crop(condition.apply(sample, read_image(sample.path)), tile)),
                    (tile.width, tile.height),
                    _object_boxes(objects),
                    [_detection_boxes(shard[key], frame) if shard else None for shard in shards],
                )
            )
    if not pictures:
        raise VlbenchError("The workspace's images are not those that were tested on. Restore them.")
    notes = [
        *rows[0][1].record.protocol_notes,
        f"Images are chosen by their labels alone, shrunk and saved as JPEG, which softens noise. Each shows "
        f"at most {MOST_DETECTIONS} detections.",
    ]
    if undrawn:
        notes.append(
            f"Not shown, as their pixels have changed or are made by your own code: {', '.join(undrawn)}."
        )
    classes = [(name, class_colour(label)) for label, name in enumerate(rows[0][1].record.classes)]
    return Gallery([f"{label}, seed {run.record.seed}" for label, run in rows], classes, pictures, notes)


def _jpeg(pixels: Image) -> str:
    image, encoded = PIL.Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(encoded, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _object_boxes(objects: Objects) -> list[Box]:
    return np.column_stack([objects.quads.round(), objects.labels]).astype(int).tolist()


def _detection_boxes(found: Detections, frame: Tile) -> list[Box]:
    """The best of those whose centres lie in the frame, in its coordinates."""
    corners = found.quads.reshape(-1, 4, 2) - (frame.x, frame.y)
    centres = corners.mean(axis=1)
    inside = ((centres >= 0) & (centres <= (frame.width, frame.height))).all(axis=1)
    rows = np.flatnonzero(inside & (found.scores >= LOWEST_SCORE) & np.isfinite(found.scores))
    return [
        [
            *map(round, corners[row].ravel().tolist()),
            int(found.labels[row]),
            round(float(found.scores[row]), 3),
        ]
        for row in rows[np.argsort(-found.scores[rows], kind="stable")[:MOST_DETECTIONS]]
    ]
