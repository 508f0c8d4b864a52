from types import SimpleNamespace

import pytest
import torch

from vlbench.data.conditions import conditions
from vlbench.data.dataset import open_dataset
from vlbench.jobs import Job
from vlbench.methods.interface import Model
from vlbench.runner.evaluation_set import EvaluationSet
from vlbench.runner.predicting import Sweep, predict_job


@pytest.mark.parametrize("starts_early", [False, True])
def test_running_out_of_gpu_memory_lowers_the_batch_size(workspace, starts_early):
    sizes = []

    def predict(images):
        sizes.append(len(images))
        if len(images) > 2:
            raise torch.OutOfMemoryError
        return [int(image.sum()) for image in images]

    ways = {"start": lambda images: predict(images).copy} if starts_early else {"predict": predict}
    dataset = open_dataset(workspace, "scenes")
    samples, shown = dataset.samples("test"), conditions(dataset, ["clean", "fog"])
    test = EvaluationSet("scenes", dataset, "test", dataset.classes, samples, len(samples), shown)
    model = Model(Job("train", 1, {}, "", print), {}, lambda context: SimpleNamespace(**ways), 0)
    jobs = [predict_job(model, test, condition, "") for condition in shown]

    def detect(device):
        return Sweep(model, test, jobs, SimpleNamespace(device=device)).detect(
            samples, jobs, lambda count: None
        )

    on_a_small_gpu = detect("cuda")
    assert sizes == [8, 4, 2, 2, 2, 2, 2]
    assert on_a_small_gpu == detect("cpu")
