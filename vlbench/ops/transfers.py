"""Copies to and from a GPU that do not wait for the work queued on it."""

from collections.abc import Callable

import torch
from numpy.typing import NDArray
from torch import Tensor


def upload(image: NDArray, device: torch.device) -> Tensor:
    staged = torch.empty(image.shape, dtype=torch.uint8, pin_memory=device.type == "cuda")
    staged.numpy()[...] = image
    return staged.to(device, non_blocking=True)


def start_download(values: Tensor) -> Callable[[], NDArray]:
    """The function returned waits for these values alone."""
    if not values.is_cuda:
        return values.cpu().numpy
    copy, copied = values.to("cpu", non_blocking=True), torch.cuda.Event(blocking=True)
    copied.record()

    def wait() -> NDArray:
        copied.synchronize()
        return copy.numpy()

    return wait
