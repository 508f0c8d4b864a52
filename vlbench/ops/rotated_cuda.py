"""Rotated IoU as one CUDA kernel, written out from the CPU's formula.

torch compiles it on first use with the NVRTC library that it ships, so no compiler need be installed.
"""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor, fx
from torch.cuda.jiterator import _create_jit_fn

from vlbench.geometry import rectangles

_INFIX = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "gt": ">", "lt": "<", "eq": "==", "and_": "&&"}
_CALLS = {"neg": "-", "abs": "::fabs", "cos": "::cos", "sin": "::sin", "min": "::fmax", "max": "::fmin"}


def iou_on_cuda(a: Tensor, b: Tensor, over_first: bool) -> Tensor:
    """The leading axes broadcast. A kernel takes eight inputs, so the centres go as a difference."""
    (ax, ay, *a_shape), (bx, by, *b_shape) = a.double().unbind(-1), b.double().unbind(-1)
    return _kernel(over_first)(bx - ax, by - ay, *a_shape, *b_shape).to(a.dtype)


def source(over_first: bool) -> str:
    def iou(x: Any, y: Any, aw: Any, ah: Any, a_turn: Any, bw: Any, bh: Any, b_turn: Any) -> Any:
        a = rectangles.frame(0.0, 0.0, aw, ah, a_turn.cos(), a_turn.sin())
        b = rectangles.frame(x, y, bw, bh, b_turn.cos(), b_turn.sin())
        return rectangles.overlap_ratio(a, b, over_first) * rectangles.bounds_meet(a, b)

    nodes = list(fx.symbolic_trace(iou).graph.nodes)
    inputs = ", ".join(f"T {node}" for node in nodes if node.op == "placeholder")
    lines = [f"T {_term(node)} = {_expression(node)};" for node in nodes if node.op.startswith("call")]
    result = _term(nodes[-1].args[0])
    return "\n".join(
        [
            f"template <typename T> T rotated_{'iof' if over_first else 'iou'}({inputs}) {{",
            "if (4 * (x * x + y * y) > (aw + ah + bw + bh) * (aw + ah + bw + bh)) return 0;",
            *lines,
            f"return 0 < {result} ? {result} : 0; }}",
        ]
    )


@cache
def _kernel(over_first: bool) -> Any:
    return _create_jit_fn(source(over_first))


def _expression(node: fx.Node) -> str:
    name = getattr(node.target, "__name__", str(node.target))
    terms = [_term(value) for value in (*node.args, *node.kwargs.values())]
    if name in _INFIX:
        return f" {_INFIX[name]} ".join(terms)
    # A clamp has one bound, given by keyword.
    return f"{_CALLS[next(iter(node.kwargs), name)]}({', '.join(terms)})"


def _term(value: Any) -> str:
    if isinstance(value, fx.Node):
        return value.name if value.op == "placeholder" else f"v_{value.name}"
    return f"T({torch.finfo(torch.float64).max if value == math.inf else value!r})"
