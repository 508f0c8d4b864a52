"""For tests that run on the CPU and, where there is one, on a GPU."""

import pytest

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
each_device = pytest.mark.parametrize("device", DEVICES)
