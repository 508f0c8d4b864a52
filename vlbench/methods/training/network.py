"""What the training loop and the predictor need from a detector."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from vlbench.boxes import Detections, Image
from vlbench.files import atomic_path
from vlbench.methods.training.views import View
from vlbench.ops.convolution import freeze_convolutions


class Network(nn.Module, ABC):
    """Boxes go in and come out in the pixels of the images given. Callers do the resizing."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def initialise(self) -> None:
        """Set the weights that training starts from."""

    @abstractmethod
    def losses(self, views: Sequence[View], progress: float) -> dict[str, Tensor]:
        """The weighted terms of one step's loss. `progress` is the share of steps already taken."""

    @abstractmethod
    def detect(self, images: Sequence[Image]) -> list[Detections]: ...

    def start_detecting(self, images: Sequence[Image]) -> Callable[[], list[Detections]]:
        """The function returned gives the detections. Until it is called, a GPU may work on them alone."""
        found = self.detect(images)
        return lambda: found

    def prepare_for_training(self) -> None:
        """Called once, on its device and in training mode, for changes that speed training up."""

    def rate_factors(self) -> dict[Tensor, float]:
        """For the weights that learn at a multiple of the recipe's rate."""
        return {}

    def after_step(self) -> None:
        """Called once the optimiser has moved the weights."""

    def freeze_for_inference(self) -> None:
        """Called once, after loading, for changes that speed prediction up but rule out training."""
        freeze_convolutions(self)

    def save(self, path: Path) -> None:
        # safetensors refuses tensors that share memory, as tied layers do.
        state = {
            name: value.cpu().clone(memory_format=torch.contiguous_format)
            for name, value in self.eval().state_dict().items()
        }
        with atomic_path(path) as temporary:
            save_file(state, temporary)

    def load(self, path: Path) -> None:
        self.eval().load_state_dict(load_file(path))
