"""A trained network as a predictor, on images of their own size."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch

from vlbench.boxes import Detections, Image
from vlbench.methods.training.network import Network
from vlbench.methods.training.views import Resize


class NetworkPredictor:
    def __init__(self, network: Network, resize: Resize, device: str) -> None:
        self.network, self.resize = network.to(device).eval(), resize
        network.freeze_for_inference()

    def predict(self, images: Sequence[Image]) -> list[Detections]:
        return self.start(images)()

    def start(self, images: Sequence[Image]) -> Callable[[], list[Detections]]:
        inputs, factors = zip(*map(self.resize, images), strict=True)
        with torch.no_grad():
            finish = self.network.start_detecting(inputs)
        return lambda: [
            replace(one, quads=one.quads / factor) for one, factor in zip(finish(), factors, strict=True)
        ]
