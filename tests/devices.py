"""For tests that run on the CPU and, where there is one, on a GPU."""

import pytest
import torch

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
each_device = pytest.mark.parametrize("device", DEVICES)
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
