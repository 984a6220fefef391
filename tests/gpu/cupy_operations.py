"""A table of operations on each of CuPy's types, to compare two compilers by.

Usage: cupy_operations.py save cupy|numpy FILE    saves every result
       cupy_operations.py compare FILE FILE       fails unless the second has the first's, within rounding
       cupy_operations.py time cupy|numpy         prints each kernel's seconds on large arrays

With numpy it needs no GPU, and checks the table itself.
"""

import importlib
import sys
import time

import numpy

TYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64
complex128"""
TIMED_TYPES = "int32 float32 float64"

UNARY = """negative absolute sign square sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan
arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh rint floor ceil trunc isnan isinf signbit
invert logical_not conjugate angle sinc deg2rad nan_to_num"""
BINARY = """add subtract multiply true_divide floor_divide remainder fmod maximum fmin arctan2 hypot
copysign logaddexp nextafter less equal bitwise_and bitwise_xor logical_or gcd lcm isclose"""
ALONG_AN_AXIS = "sum min max argmin argmax mean var any count_nonzero cumsum"
OTHERS = """xp.power(b, small); xp.left_shift(a, small); xp.right_shift(a, small); a * b + a
xp.where(a == b, a, b.T); xp.clip(a, 1, 2); xp.around(a, 1); xp.nansum(odd, axis=0)
xp.prod(b[:4], axis=0); xp.cumprod(b[:, :4], axis=1); xp.nonzero(a)[1]; a[a != b]
xp.take(a, indices, axis=1); a[indices, indices]; xp.roll(a, 3, axis=0); xp.tril(a); xp.diff(a)
xp.concatenate([a, b.T] * 9); xp.searchsorted(xp.arange(8).astype(a.dtype), a[0])
xp.abs(b).astype("uint8"); a.real.astype("float16"); a.real.astype("int64"); a.astype("complex64")"""

OPERATIONS = [
    *(f"xp.{name}(odd)" for name in UNARY.split()),
    *(f"xp.{name}(odd, b)" for name in BINARY.split()),
    *(f"xp.{name}(a, axis={axis})" for name in ALONG_AN_AXIS.split() for axis in (0, 1)),
    *OTHERS.replace("\n", "; ").split("; "),
]

# In units of the type's epsilon, relative to the expected value, or to 1 if that is larger. The
# compilers may differ in which products they fuse with a sum.
TOLERANCE = 16


def make_inputs(xp, dtype, side):
    """b has no zeros, and odd is a with the values that floats treat specially."""
    random = numpy.random.RandomState(1)
    kind = numpy.dtype(dtype).kind

    def numbers(least):
        if kind == "b":
            return random.randint(least, 2, (side, side)).astype(dtype)
        signs = random.choice([-1, 1] if kind != "u" else [1], (side, side))
        if kind in "iu":
            return (signs * random.randint(least, 10, (side, side))).astype(dtype)
        real, imaginary = signs * random.uniform(least / 4, 3, (2, side, side))
        return (real + 1j * imaginary if kind == "c" else real).astype(dtype)

    a, b = numbers(0), numbers(1)
    odd = a.copy()
    if kind in "fc":
        odd[0, :6] = [0, -0.0, 1, numpy.inf, -numpy.inf, numpy.nan]
    small = random.randint(0, 4, (side, side)).astype(dtype)
    arrays = {"a": a, "b": b, "odd": odd, "small": small, "indices": random.permutation(side)}
    return {"xp": xp} | {name: xp.asarray(array) for name, array in arrays.items()}


def results_of(xp, types, side):
    """Yields each operation that takes the type: its name, its result, and a way to repeat it."""
    # For a few complex operations, CuPy writes a kernel that does not compile.
    refusals = TypeError if xp is numpy else (TypeError, xp.cuda.compiler.CompileException)
    for dtype in types.split():
        inputs = make_inputs(xp, dtype, side)
        for operation in OPERATIONS:
            code = compile(operation, operation, "eval")
            try:
                result = eval(code, inputs)
            except refusals:
                continue
            yield f"{dtype}: {operation}", result, lambda code=code, inputs=inputs: eval(code, inputs)


def save(xp, path):
    fetch = getattr(xp, "asnumpy", numpy.asarray)
    with open(path, "wb") as file:
        numpy.savez(file, **{name: fetch(result) for name, result, _ in results_of(xp, TYPES, 32)})


def agree(expected, actual):
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return False
    if expected.dtype.kind not in "fc":
        return numpy.array_equal(expected, actual)
    bound = TOLERANCE * float(numpy.finfo(expected.dtype).eps)
    return numpy.allclose(actual, expected, rtol=bound, atol=bound, equal_nan=True)


def compare(expected_path, actual_path):
    expected, actual = numpy.load(expected_path), numpy.load(actual_path)
    names = expected.files
    wrong = [name for name in names if name not in actual or not agree(expected[name], actual[name])]
    for name in wrong:
        print("differs:", name)
    print(len(names) - len(wrong), "of", len(names), "operations agree")
    return 1 if wrong else 0


def seconds_of(xp, run):
    """On a GPU, the least time between two events in ten runs."""
    if xp is numpy:
        started = time.perf_counter()
        run()
        return time.perf_counter() - started
    from cupyx.profiler import benchmark

    return benchmark(run, n_repeat=10, n_warmup=2).gpu_times.min()


def main(command=None, *arguments):
    numpy.seterr(all="ignore")
    if command == "compare":
        return compare(*arguments)
    if command not in ("save", "time"):
        return __doc__
    xp = importlib.import_module(arguments[0])
    if command == "save":
        return save(xp, arguments[1])
    for name, _, run in results_of(xp, TIMED_TYPES, 64 if xp is numpy else 4096):
        print(f"{name}\t{seconds_of(xp, run):.9f}")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
