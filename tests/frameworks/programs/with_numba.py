"""Runs four kernels of numba-cuda, each for two types, with numba's cache turned on."""

import hashlib
import math
import warnings

import numpy

# numba-cuda still looks for names that NumPy has dropped.
for dropped, successor in ("row_stack", "vstack"), ("trapz", "trapezoid"), ("in1d", "isin"):
    if not hasattr(numpy, dropped):
        setattr(numpy, dropped, lambda *arrays, name=successor: getattr(numpy, name)(*arrays))

from numba import cuda

SIDE = 64
TILE = 16


@cuda.jit(cache=True)
def multiply(table, result):
    left = cuda.shared.array((TILE, TILE), numpy.float64)
    right = cuda.shared.array((TILE, TILE), numpy.float64)
    row, column = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = 0.0
    for start in range(0, SIDE, TILE):
        left[x, y] = table[row, start + y]
        right[x, y] = table[start + x, column]
        cuda.syncthreads()
        for index in range(TILE):
            total += left[x, index] * right[index, y]
        cuda.syncthreads()
    result[row, column] = total


@cuda.jit(cache=True)
def blur(table, result):
    row, column = cuda.grid(2)
    total = 0.0
    for down in range(-2, 3):
        for across in range(-2, 3):
            weight = math.exp(-(down * down + across * across) / 4.0)
            total += weight * table[(row + down) % SIDE, (column + across) % SIDE]
    result[row, column] = total


@cuda.jit(cache=True)
def waves(table, result):
    row, column = cuda.grid(2)
    value = table[row, column] + 1
    result[row, column] = math.sin(value) * math.log(value) + math.erf(value / 50) ** 1.5


@cuda.jit(cache=True)
def histogram(table, result):
    row, column = cuda.grid(2)
    cuda.atomic.add(result, (row, int(table[row, column])), 1)


# numba warns that so small a grid leaves most of the GPU idle.
warnings.simplefilter("ignore")
for dtype in ("float32", "float64"):
    numbers = (numpy.arange(SIDE * SIDE) * 7919 % 61).reshape(SIDE, SIDE).astype(dtype)
    for kernel in (multiply, blur, waves, histogram):
        output = cuda.to_device(numpy.zeros_like(numbers))
        kernel[(SIDE // TILE, SIDE // TILE), (TILE, TILE)](cuda.to_device(numbers), output)
        print(dtype, hashlib.sha256(output.copy_to_host().tobytes()).hexdigest())
