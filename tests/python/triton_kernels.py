"""Triton's compiler and autotuner for sm_90, on a driver that launches nothing.

Usage: triton_kernels.py CASE NUMBER
"""

import hashlib
import sys
from types import SimpleNamespace

import triton
import triton.language as tl
from faults import fault_in
from triton.backends.compiler import GPUTarget
from triton.runtime.build import compile_module_from_src

case, number = sys.argv[1], int(sys.argv[2])
launches = []

LAUNCHER = """
#include <Python.h>
static struct PyModuleDef module = { PyModuleDef_HEAD_INIT, "launcher", "from C" };
PyMODINIT_FUNC PyInit_launcher(void) { return PyModule_Create(&module); }
"""


def benchmark(call, quantiles):
    call()
    return [abs(launches[-1] - 64)] * 3


triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_benchmarker=lambda: benchmark,
        launcher_cls=lambda source, metadata: lambda *arguments: launches.append(arguments[-1]),
        utils=SimpleNamespace(
            load_binary=lambda *arguments: (1, 1, 32, 0, 1024),
            get_device_properties=lambda device: {
                "max_shared_mem": 1 << 16,
                "multiprocessor_count": number,
            },
        ),
    )
)


class Tensor:
    dtype, zeroed, address = tl.int32, 0, 0

    def data_ptr(self):
        return self.address

    def zero_(self):
        self.zeroed += 1


@triton.jit
def fill(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1)


@triton.jit
def spin(out, BLOCK: tl.constexpr):
    while tl.atomic_add(out, 0) < BLOCK:
        pass


def kernel():
    print(hashlib.sha256(fill[(1,)](Tensor(), BLOCK=number).asm["cubin"]).hexdigest())


def launcher():
    print(compile_module_from_src(LAUNCHER, "launcher").__doc__)


def tuned(function=fill):
    configs = [triton.Config({"BLOCK": size}) for size in (32, 64, 128)]
    out = Tensor()
    triton.autotune(configs, key=[], reset_to_zero=["out"])(function)[(1,)](out)
    print("launched", *launches, "after zeroing" if out.zeroed else "without zeroing")


def unaligned():
    Tensor.address = 4
    tuned()


def spinning():
    tuned(spin)


with fault_in(triton.compiler.ASTSource, "make_ir"):
    globals()[case]()
