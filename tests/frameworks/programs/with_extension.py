"""Builds a PyTorch extension with load_inline and calls it. It has a CUDA kernel if there is a GPU."""

import hashlib

import torch
from torch.utils.cpp_extension import load_inline

DECLARATION = "torch::Tensor cube_plus_one(torch::Tensor values)"
KERNEL = """
__global__ void cube_kernel(const float *values, float *results, int count)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        results[index] = values[index] * values[index] * values[index] + 1;
}

torch::Tensor cube_plus_one(torch::Tensor values)
{
    torch::Tensor results = torch::empty_like(values);
    int count = values.numel();
    cube_kernel<<<(count + 255) / 256, 256>>>(values.data_ptr<float>(), results.data_ptr<float>(),
                                              count);
    return results;
}
"""

if torch.cuda.is_available():
    device, sources = "cuda", {"cpp_sources": DECLARATION + ";", "cuda_sources": KERNEL}
else:
    device, sources = "cpu", {"cpp_sources": DECLARATION + " { return values.pow(3) + 1; }"}

extension = load_inline("cubes", functions=["cube_plus_one"], **sources)
result = extension.cube_plus_one(torch.arange(200, dtype=torch.float32, device=device))
print(hashlib.sha256(result.cpu().numpy().tobytes()).hexdigest())
