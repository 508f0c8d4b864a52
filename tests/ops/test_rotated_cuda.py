"""The CUDA kernel's source, built for the CPU so that it is checked where there is no GPU."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest
import torch

from vlbench.ops import box_iou_rotated
from vlbench.ops.rotated_cuda import source


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
@pytest.mark.parametrize("mode", ["iou", "iof"])
def test_the_source_computes_the_cpus_overlaps(mode, tmp_path):
    entry = f'extern "C" {{ auto *entry = rotated_{mode}<double>; }}'
    program = f"#include <math.h>\n{source(mode == 'iof')}\n{entry}"
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "kernel.so"]
    subprocess.run(command, input=program, text=True, check=True)
    address = ctypes.c_void_p.in_dll(ctypes.CDLL(str(tmp_path / "kernel.so")), "entry").value
    kernel = ctypes.CFUNCTYPE(*[ctypes.c_double] * 9)(address)

    # Small whole numbers make shared edges and corners, and sides of zero or less.
    rng = np.random.default_rng(0)
    angles = rng.choice([0, np.pi / 2, np.pi / 4, 0.3, 1e-9], (2, 5000, 1))
    a, b = np.concatenate([rng.integers(-1, 7, (2, 5000, 4)), angles], axis=2)
    found = np.array([kernel(*row) for row in np.c_[b[:, :2] - a[:, :2], a[:, 2:], b[:, 2:]]])
    expected = box_iou_rotated(torch.tensor(a), torch.tensor(b), mode, aligned=True).numpy()
    assert (expected > 0).sum() > 500
    np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_array_equal(found == 0, expected == 0)
