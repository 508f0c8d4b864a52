"""The software and hardware behind a result."""

import gc
import platform
import subprocess
import sys
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

PACKAGES = (
    "vlbench",
    "torch",
    "torchvision",
    "numpy",
    "numba",
    "onedl-mmrotate",
    "onedl-mmdetection",
    "ultralytics",
    "opencv-python-headless",
)


@cache
def versions() -> dict[str, str]:
    installed = {name: found.version for name in PACKAGES for found in distributions(name=name)}
    return {"python": platform.python_version(), **installed}


@cache
def commit() -> str | None:
    """That of the checkout which vlbench runs from, if it does. `-dirty` marks uncommitted changes."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


@cache
def best_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def free_device_memory() -> None:
    """Earlier jobs' networks may be reference cycles, and a full GPU sets off no collection."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        gc.collect()


def device_is_lost() -> bool:
    """After some CUDA errors, such as a failed assertion in a kernel, every call in the process fails."""
    torch = sys.modules.get("torch")
    try:
        if torch and torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def describe_device(device: str) -> str:
    if device == "cpu":
        return f"cpu ({platform.machine()})"
    import torch

    return torch.cuda.get_device_name(device)
