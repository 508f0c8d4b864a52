"""Imports MMRotate on vlbench's ops. The rest of the adapter takes its names from here."""

import io
import logging
import warnings
from contextlib import redirect_stdout

from vlbench.ops import seam

seam.install()

# The stack's deprecation notices and its lines about optional packages are nothing a user can act on.
with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
    warnings.simplefilter("ignore")
    from mmcv.cnn import ConvModule, fuse_conv_bn
    from mmcv.ops import DeformConv2d
    from mmdet.models.backbones.resnet import BasicBlock, Bottleneck
    from mmdet.models.task_modules.assigners import MaxIoUAssigner
    from mmdet.registry import TASK_UTILS as MMDET_TASK_UTILS
    from mmdet.structures import DetDataSample
    from mmdet.structures.bbox import HorizontalBoxes, get_box_tensor
    from mmengine import Config, ConfigDict, MMLogger
    from mmengine.model.efficient_conv_bn_eval import efficient_conv_bn_eval_forward
    from mmengine.structures import InstanceData
    from mmrotate.models import H2RBoxDetector, SASAssigner
    from mmrotate.registry import MODELS, TASK_UTILS
    from mmrotate.structures import QuadriBoxes, RotatedBoxes
    from mmrotate.utils import register_all_modules

    MMLogger.get_instance("vlbench", log_level=logging.ERROR)
    register_all_modules()

# Nor are the notices that it sets off while it runs.
warnings.filterwarnings("ignore", "DeprecationWarning: ", module="mmdet")
warnings.filterwarnings("ignore", "indexing with dtype torch.uint8", module="e2cnn")
warnings.filterwarnings("ignore", "To copy construct from a tensor", module="mmrotate")
warnings.filterwarnings("ignore", "Default grid_sample and affine_grid behavior")
warnings.filterwarnings("ignore", "torch.meshgrid: in an upcoming release")

__all__ = [
    "MMDET_TASK_UTILS",
    "MODELS",
    "TASK_UTILS",
    "BasicBlock",
    "Bottleneck",
    "Config",
    "ConfigDict",
    "ConvModule",
    "DeformConv2d",
    "DetDataSample",
    "H2RBoxDetector",
    "HorizontalBoxes",
    "InstanceData",
    "MaxIoUAssigner",
    "QuadriBoxes",
    "RotatedBoxes",
    "SASAssigner",
    "efficient_conv_bn_eval_forward",
    "fuse_conv_bn",
    "get_box_tensor",
]
