"""Runs operations that PyTorch compiles with NVRTC, and prints a digest of each result."""
import hashlib

import torch
from torch.cuda import jiterator

x = torch.arange(1, 4097, device="cuda", dtype=torch.float32) / 512
scale = jiterator._create_jit_fn("template <typename T> T scale(T a) { return a * 3 - 1; }")

for result in [torch.lgamma(x), torch.digamma(x.double()), torch.special.i0(x.half()), scale(x)]:
    print(result.dtype, hashlib.sha256(result.cpu().numpy().tobytes()).hexdigest())
