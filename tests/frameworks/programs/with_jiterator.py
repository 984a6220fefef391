"""Runs eager PyTorch operations whose kernels PyTorch compiles with NVRTC at their first use."""

import hashlib

import torch
from torch import special

OPERATIONS = [
    torch.lgamma,
    torch.digamma,
    torch.erfinv,
    torch.sinc,
    special.i0,
    special.i1e,
    special.erfcx,
    special.ndtri,
    special.bessel_j0,
    special.entr,
]

for dtype in (torch.float32, torch.float64):
    values = (torch.arange(1, 4096, dtype=dtype) / 4096).cuda()
    for operation in OPERATIONS:
        print(dtype, hashlib.sha256(operation(values).cpu().numpy().tobytes()).hexdigest())
