"""The peer of the end-to-end timings: mmengine's Runner with MMRotate's own pipelines, loops and metric.

It is given vlbench's network, without the changes for speed. On a CPU it has vlbench's ops, which beat
mmcv's, and on a GPU mmcv's own kernels.
"""

import copy
import tempfile
from contextlib import nullcontext
from multiprocessing import dummy
from unittest import mock

import numpy as np
import torch

from vlbench.methods.mmrotate.config import stock_config
from vlbench.methods.mmrotate.stack import MODELS
from vlbench.parallel import usable_cores

# isort: split
import mmcv_cuda
from imagecorruptions import corrupt
from mmengine.dataset import BaseDataset
from mmengine.runner import Runner, TestLoop
from mmrotate.evaluation.functional import mean_ap

CONFIG = stock_config("mmrotate::rotated_retinanet/rotated-retinanet-rbox-le90_r50_fpn_1x_dior.py")
WORKERS = usable_cores() if torch.cuda.is_available() else 0
"""Its loading processes. On a CPU both sides are timed on one thread."""


class Samples(BaseDataset):
    def __init__(self, samples, classes, pipeline):
        self.samples = samples
        super().__init__(metainfo={"classes": classes}, pipeline=pipeline)

    def load_data_list(self):
        return [
            {"img_id": sample.id, "img_path": str(sample.path), "instances": _instances(sample.objects)}
            for sample in self.samples
        ]


def _instances(objects):
    rows = zip(objects.quads.tolist(), objects.labels.tolist(), objects.difficult.tolist(), strict=True)
    return [{"bbox": quad, "bbox_label": label, "ignore_flag": hard} for quad, label, hard in rows]


def _pipeline(steps, size):
    return [{**step, "scale": (size, size)} if "scale" in step else dict(step) for step in steps]


def _loader(dataset, batch_size, workers, sampler):
    return {"dataset": dataset, "batch_size": batch_size, "num_workers": workers, "sampler": sampler}


def plain_detector(network):
    """In torch's usual memory layout and with the config's preprocessor, as MMRotate builds it."""
    network.detector.data_preprocessor = MODELS.build(CONFIG.model.data_preprocessor)
    return network.detector.to(memory_format=torch.contiguous_format)


def kernels():
    return mmcv_cuda.in_use() if torch.cuda.is_available() else nullcontext()


def _runner(detector, folder, **parts):
    hooks = {"checkpoint": None}
    return Runner(detector, folder, default_scope="mmrotate", default_hooks=hooks, log_level="ERROR", **parts)


def test(detector, samples, classes, conditions, size, workers, same_pixels):
    """For each condition, the mAP in percent. Clouds have no peer, so they are vlbench's."""
    by_id, scores = {sample.id: sample for sample in samples}, {}

    def shifted(condition):
        def transform(results):
            rgb = np.ascontiguousarray(results["img"][..., ::-1])
            if condition.origin == "generated" and not same_pixels:
                rgb = corrupt(rgb, condition.severity, condition.name)
            else:
                rgb = condition.apply(by_id[results["img_id"]], rgb)
            return {**results, "img": np.ascontiguousarray(rgb[..., ::-1])}

        return transform

    # The metric is spared the start of its pool of processes.
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(mean_ap, "get_context", lambda _: dummy):
        runner = _runner(detector, folder)
        runner.call_hook("before_run")
        for condition in conditions:
            load, *rest = _pipeline(CONFIG.val_pipeline, size)
            dataset = Samples(samples, classes, [load, shifted(condition), *rest])
            loader = _loader(dataset, 1, workers, dict(CONFIG.test_dataloader.sampler))
            runner._test_loop = TestLoop(runner, loader, dict(CONFIG.test_evaluator))
            scores[condition.name] = 100 * runner.test_loop.run()["dota/mAP"]
    return scores


def train(detector, samples, classes, size, steps, workers):
    """With the config's optimiser, clipping and schedule."""
    dataset = Samples(samples, classes, _pipeline(CONFIG.train_pipeline, size))
    with tempfile.TemporaryDirectory() as folder:
        _runner(
            detector,
            folder,
            train_dataloader=_loader(dataset, 2, workers, {"type": "InfiniteSampler"}),
            train_cfg={"by_epoch": False, "max_iters": steps},
            optim_wrapper=copy.deepcopy(CONFIG.optim_wrapper),
            param_scheduler=copy.deepcopy(CONFIG.param_scheduler[:1]),
        ).train()
