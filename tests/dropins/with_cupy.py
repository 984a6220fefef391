"""Has CuPy compile each kind of kernel that it has, and prints a digest of each result."""
import hashlib

import cupy

x = cupy.arange(4096, dtype=cupy.float32).reshape(64, 64) / 7

raw = cupy.zeros(64, dtype=cupy.float32)
module = cupy.RawModule(
    code="template <class T> __global__ void fill(T *p) { p[threadIdx.x] = threadIdx.x * T(1.5); }",
    name_expressions=["fill<float>"],
)
module.get_function("fill<float>")((1,), (64,), (raw,))

results = [
    raw,
    cupy.sin(x) * x + 1,
    (x.astype(cupy.float16) * 2).max(axis=0),
    cupy.cumsum(x.astype(cupy.int64), axis=1),
    cupy.exp(x.astype(cupy.complex64) * 1j),
    cupy.where(x > 100, x, -x).argmin(axis=1),
    cupy.ElementwiseKernel("T a", "T b", "b = a * a - 3", "square")(x),
    cupy.ReductionKernel("T v", "T r", "v * v", "a + b", "r = sqrt(a)", "0", "length")(x, axis=1),
]
for result in results:
    print(result.dtype, hashlib.sha256(result.get().tobytes()).hexdigest())
