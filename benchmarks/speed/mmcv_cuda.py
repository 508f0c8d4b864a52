"""mmcv's own CUDA kernels for RetinaNet, so that on a GPU the peer is not slowed by being lent our ops.

They are compiled once, from the sources in mmcv's package. That needs nvcc and ninja.
"""

import importlib
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import mmcv
import torch

from vlbench.ops.seam import EXTENSION
from vlbench.workspace import cache_folder

NAME = "mmcv_kernels"
SOURCES = Path(mmcv.__file__).parent / "ops/csrc"
INCLUDES = """
#include "box_iou_rotated_cuda.cu"
#include "focal_loss_cuda.cu"
#define divideUP divide_up_for_nms  // Two of the files define it.
#include "nms_rotated_cuda.cu"
"""
FUNCTIONS = {
    "box_iou_rotated_cuda": "void {}(Tensor, Tensor, Tensor, int, bool);",
    "nms_rotated_cuda": "Tensor {}(Tensor, Tensor, Tensor, Tensor, float, int);",
    "SigmoidFocalLossForwardCUDAKernelLauncher": "void {}(Tensor, Tensor, Tensor, Tensor, float, float);",
    "SigmoidFocalLossBackwardCUDAKernelLauncher": "void {}(Tensor, Tensor, Tensor, Tensor, float, float);",
}


def compiled():
    folder = cache_folder() / f"{NAME}-{torch.__version__}"
    if (folder / f"{NAME}.so").exists():
        sys.path.append(str(folder))
        return importlib.import_module(NAME)
    from torch.utils.cpp_extension import load_inline

    folder.mkdir(parents=True, exist_ok=True)
    return load_inline(
        NAME,
        ["using at::Tensor;", *(declaration.format(name) for name, declaration in FUNCTIONS.items())],
        INCLUDES,
        functions=list(FUNCTIONS),
        extra_include_paths=[str(SOURCES / part) for part in ("common", "common/cuda", "pytorch/cuda")],
        extra_cuda_cflags=["-DMMCV_WITH_CUDA"],
        build_directory=str(folder),
    )


def in_use():
    """A context in which MMRotate calls them in place of vlbench's ops."""
    kernels, patches, on_cpu = compiled(), ExitStack(), sys.modules[EXTENSION].box_iou_rotated

    def iou(a, b, out, mode_flag, aligned):
        (kernels.box_iou_rotated_cuda if a.is_cuda else on_cpu)(a, b, out, mode_flag, aligned)

    def nms(boxes, scores, order, sorted_boxes, labels, threshold, multi_label):
        return kernels.nms_rotated_cuda(boxes, scores, order, sorted_boxes, threshold, multi_label)

    def focal(launcher):
        return lambda *tensors, gamma, alpha: launcher(*tensors, gamma, alpha)

    replaced = {
        "box_iou_rotated": iou,
        "nms_rotated": nms,
        "sigmoid_focal_loss_forward": focal(kernels.SigmoidFocalLossForwardCUDAKernelLauncher),
        "sigmoid_focal_loss_backward": focal(kernels.SigmoidFocalLossBackwardCUDAKernelLauncher),
    }
    patches.enter_context(mock.patch.dict(vars(sys.modules[EXTENSION]), replaced))
    function = sys.modules["mmcv.ops.focal_loss"].SigmoidFocalLossFunction
    patches.enter_context(mock.patch("mmdet.models.losses.focal_loss._sigmoid_focal_loss", function.apply))
    return patches
