"""Runs cuDNN's attention forward and backward. cuDNN compiles its kernels for each shape."""

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.manual_seed(0)
for width, is_causal in [(64, False), (128, True)]:
    query, key, value = (
        torch.randn(2, 8, 512, width).bfloat16().cuda().requires_grad_() for _ in range(3)
    )
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        result = functional.scaled_dot_product_attention(query, key, value, is_causal=is_causal)
    result.backward(result.detach())
    sizes = (tensor.detach().cpu().float().norm().item() for tensor in (result, query.grad))
    print(*(f"{size:.3e}" for size in sizes))
