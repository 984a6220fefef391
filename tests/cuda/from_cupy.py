"""Saves the programs that CuPy would give NVRTC for a few hundred operations. It needs no GPU.

Usage: from_cupy.py FOLDER

CuPy's calls of the driver are replaced. Memory is the host's, and no kernel runs.
"""

import contextlib
import ctypes
import hashlib
import re
import sys

from cupy_backends.cuda.api import driver, runtime
from programs import CUDA_INCLUDES, Program

# By their cudaDeviceAttr; those of an H100.
ATTRIBUTES = {1: 1024, 10: 32, 16: 132, 75: 9, 76: 0}

libc = ctypes.CDLL(None)
libc.calloc.restype = ctypes.c_void_p
capsule_name = ctypes.pythonapi.PyCapsule_GetName
capsule_name.restype, capsule_name.argtypes = ctypes.c_char_p, [ctypes.py_object]
set_pointer = ctypes.pythonapi.PyCapsule_SetPointer
set_pointer.argtypes = [ctypes.py_object, ctypes.c_void_p]
callbacks = []


def allocate(size, *_):
    return libc.calloc(ctypes.c_size_t(size + 1), 1)


def copy(to, source, size):
    ctypes.memmove(to, source, size)


ANSWERS = {
    "malloc": allocate,
    "hostAlloc": allocate,
    "memcpy": copy,
    "memcpyAsync": copy,
    "getDevice": lambda *_: 0,
    "streamIsCapturing": lambda *_: 0,
    "eventQuery": lambda *_: 0,
    "deviceGetAttribute": lambda attribute, *_: ATTRIBUTES.get(attribute & 0xFFFF, 1024),
    "funcGetAttribute": lambda *_: 1024,
    "driverGetVersion": lambda *_: 13000,
    "runtimeGetVersion": lambda *_: 13000,
}


def replace_calls(module):
    """Cython's modules find each other's functions in these capsules when they are imported."""
    for name, capsule in module.__pyx_capi__.items():
        result, is_function, _ = capsule_name(capsule).partition(b"(")
        if not is_function or name in ("get_build_version", "_getCUDAMajorVersion"):
            continue
        is_object = b"*" in result
        answer = ANSWERS.get(name, (lambda *_: None) if is_object else (lambda *_: 1))
        kind = ctypes.py_object if is_object else ctypes.c_ssize_t
        callbacks.append(ctypes.PYFUNCTYPE(kind, *[ctypes.c_size_t] * 3)(answer))
        set_pointer(capsule, ctypes.cast(callbacks[-1], ctypes.c_void_p))
        setattr(module, name, lambda *args, answer=answer: answer(*args))


replace_calls(runtime)
replace_calls(driver)

import cupy
import numpy


def save(source, options, *args, **keywords):
    names = list(keywords.get("name_expressions") or (args[5] if len(args) > 5 else None) or [])
    options = [*options, "-ftz=true", *CUDA_INCLUDES, "--device-as-default-execution-space"]
    kernel = re.search(r"__global__\s+(?:__launch_bounds__\S+\s+)?void\s+(\w{1,40})", source)
    digest = hashlib.sha256(f"{source}{names}".encode()).hexdigest()[:6]
    Program(source, options, names).save(sys.argv[1], f"{kernel[1] if kernel else 'k'}-{digest}")
    module = cupy.cuda.function.Module()
    module._set_mapping({name: name for name in names})
    return module


cupy.cuda.compiler._compile_with_cache_cuda = save
cupy._core.set_routine_accelerators([])
cupy.cuda.thrust.sort = cupy.cuda.thrust.argsort = cupy.cuda.thrust.lexsort = lambda *_: None

from cupyx import jit  # noqa: F401
from cupyx.scipy import (  # noqa: F401
    interpolate,
    ndimage,
    signal,
    sparse,
    special,
    stats,
)

TYPES = [
    "float32",
    "complex64",
    "float16",
    "int32",
    "float64",
    "uint8",
    "complex128",
    "int64",
    "bool",
]

# Each gets three of the types in turn. a is a square matrix, v a vector, and i has indices.
OPERATIONS = """
a + a; a // a; a ** a; a % a; -a; abs(a); a > a; a << a; a.astype("float16"); a.astype("int8")
cupy.exp(a); cupy.arctan2(a, a); cupy.log1p(a); cupy.sinc(a); cupy.rint(a); cupy.sign(a)
cupy.arcsinh(a); cupy.nextafter(a, a); cupy.frexp(a); cupy.isfinite(a); cupy.gcd(a, a)
cupy.maximum(a, a); cupy.clip(a, 1, 2); cupy.around(a, 2); cupy.nan_to_num(a); cupy.i0(a)
cupy.where(a > 0, a, a.T); cupy.isclose(a, a); cupy.linspace(0, 1, 5, dtype=a.dtype)
a.sum(axis=0); a.argmax(axis=0); a.var(axis=0); cupy.nanmin(a, axis=0); a.all(axis=0)
a.sum(axis=1); a.argmin(axis=1); cupy.nanprod(a, axis=1); cupy.count_nonzero(a, axis=1)
cupy.cumsum(v); cupy.cumprod(a, axis=1); cupy.nonzero(a); cupy.partition(big, 5)
cupy.searchsorted(v, v); cupy.take(a, i); cupy.add.at(v, i, 1); cupy.maximum.at(v, i, 1)
cupy.concatenate([a] * 20); cupy.tri(4, dtype=a.dtype); cupy.bincount(i, v); cupy.interp(v, v, v)
cupy.packbits(a); cupy.matmul(a.astype("int32"), a.astype("int32")); cupy.polyval(v, v)
cupy.fuse(lambda x: (x * x + x).sum(axis=0))(a)
special.gamma(a); special.erfinv(a); special.digamma(a); special.zeta(a, a); special.j1(a)
special.betainc(a, a, a); special.gammaincinv(a, a); special.lambertw(a); special.ellipk(a)
special.loggamma(a); special.expi(a); special.ndtri(a); special.lpmv(a, a, a); special.k0(a)
special.wright_bessel(a, a, a); special.sici(a); special.log_ndtr(a); special.yn(i, i)
ndimage.uniform_filter(a, 3); ndimage.median_filter(a, 3); ndimage.maximum_filter(a, 5)
ndimage.zoom(a, 1.5, order=3); ndimage.binary_erosion(a); ndimage.label(a)
ndimage.distance_transform_edt(a); ndimage.affine_transform(a, cupy.eye(2), order=1)
signal.upfirdn(v, v, 2); signal.sosfilt(cupy.ones((2, 6)), v); signal.sawtooth(v)
signal.argrelmax(v); signal.lombscargle(v, v, v); signal.find_peaks(v)
csr(a).diagonal(); csr(a).argmax(axis=1); csr(a).multiply(a); csr(a).maximum(csr(a)); csr(a)[i]
interpolate.BSpline.construct_fast(cupy.arange(20.0), v, 3)(v)
"""


def csr(a):
    starts = cupy.asarray(numpy.arange(17, dtype="i"))
    return sparse.csr_matrix((a[0].copy(), starts[:16], starts), shape=a.shape)


lines = OPERATIONS.strip().replace("\n", "; ").split("; ")
for number, operation in enumerate(lines):
    for dtype in (TYPES[(number + step) % len(TYPES)] for step in (0, 4, 7)):
        a = cupy.asarray(numpy.ones((16, 16), dtype))
        big = cupy.asarray(numpy.ones(1 << 16, dtype))
        v, i = a[0], cupy.asarray(numpy.arange(16))
        # An operation may not take the type, or may stumble over results that were not computed.
        with contextlib.suppress(Exception):
            eval(operation)
