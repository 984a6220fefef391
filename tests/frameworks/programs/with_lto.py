"""Links one kernel with each of several device functions, through cuda-core and with LTO."""

import ctypes
import hashlib

from cuda.core import (
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Linker,
    LinkerOptions,
    Program,
    ProgramOptions,
    launch,
)

THREADS = 128
KERNEL = """
extern __device__ double shape(double x);

extern "C" __global__ void apply(double *results)
{
    double total = 0;
#pragma unroll
    for (int term = 1; term <= 16; term++)
        total += shape(threadIdx.x / 64.0 + term) / term;
    results[threadIdx.x] = total;
}
"""
SHAPES = [
    "sin(x) * exp(-x) + cos(3 * x)",
    "tgamma(x / 4) + log1p(x)",
    "j0(x) + cbrt(x)",
    "erfc(x / 9) * pow(x, 1.5)",
    "atan2(x, 3.0) + sinh(x / 8)",
    "lgamma(x) - tan(x / 20)",
    "y1(x) + asinh(x)",
    "normcdfinv(x / 19) * expm1(x / 7)",
]


def to_ir(source, arch):
    options = ProgramOptions(arch=arch, relocatable_device_code=True, link_time_optimization=True)
    return Program(source, code_type="c++", options=options).compile("ltoir")


def link_all(arch):
    kernel = to_ir(KERNEL, arch)
    for shape in SHAPES:
        function = to_ir(f"__device__ double shape(double x) {{ return {shape}; }}", arch)
        options = LinkerOptions(arch=arch, link_time_optimization=True)
        yield Linker(kernel, function, options=options).link("cubin")


def main():
    device = Device()
    device.set_current()
    stream = device.create_stream()
    size = THREADS * ctypes.sizeof(ctypes.c_double)
    results = LegacyPinnedMemoryResource().allocate(size, stream=stream)
    for linked in link_all(f"sm_{device.arch}"):
        launch(stream, LaunchConfig(grid=1, block=THREADS), linked.get_kernel("apply"), results)
        stream.sync()
        print(hashlib.sha256(ctypes.string_at(int(results.handle), size)).hexdigest())
    results.close(stream)


if __name__ == "__main__":
    main()
