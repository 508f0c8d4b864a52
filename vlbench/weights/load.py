"""The tensors of a checkpoint, whichever framework wrote it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor

from vlbench.errors import VlbenchError, file_error
from vlbench.weights.unpickle import Inert, unpickle

# Where frameworks keep the model, best first. Ultralytics evaluates its moving average when there is one.
_MODEL_KEYS = ("state_dict", "ema", "model")


def load_state(path: Path) -> dict[str, Tensor]:
    """Named CPU tensors in their stored precision, without the `module.` prefix of distributed training."""
    return load_checkpoint(path)[0]


def load_checkpoint(path: Path) -> tuple[dict[str, Tensor], Any]:
    """Its state, and all that it holds, with inert stand-ins for its framework's objects."""
    try:
        content = {"state_dict": load_file(path)} if path.suffix.lower() == ".safetensors" else unpickle(path)
        state = _tensors(content)
    except VlbenchError:
        raise
    except FileNotFoundError as error:
        raise file_error(path, "there is no such file.") from error
    except Exception as error:  # Damaged bytes surface as almost any type of error.
        cause = str(error).partition("\n")[0][:120]
        raise file_error(
            path,
            f"this is not a whole safetensors or torch.save file ({type(error).__name__}: {cause}). "
            "Delete it and get it again.",
        ) from error
    if not state:
        raise file_error(path, f"it holds no model, at its top level or under {', '.join(_MODEL_KEYS)}.")
    return {name.removeprefix("module."): tensor for name, tensor in state.items()}, content


def _tensors(content: Any) -> dict[str, Tensor]:
    if isinstance(content, Inert):
        return dict(_module_tensors(content))
    if not isinstance(content, dict):
        return {}
    for key in _MODEL_KEYS:
        if state := _tensors(content.get(key)):
            return state
    return {str(name): value.detach() for name, value in content.items() if isinstance(value, Tensor)}


def _module_tensors(module: Inert, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    """What `state_dict()` would give for a pickled `nn.Module`."""
    attributes = module.attributes or {}
    transient = attributes.get("_non_persistent_buffers_set", ())
    for name, value in {**attributes.get("_parameters", {}), **attributes.get("_buffers", {})}.items():
        if value is not None and name not in transient:
            yield prefix + name, value.detach()
    for name, child in attributes.get("_modules", {}).items():
        if child is not None:
            yield from _module_tensors(child, f"{prefix}{name}.")
