"""Has CuPy compile about a hundred kernels, and prints a digest of each result.

The inputs are small whole numbers, so that no sum depends on the order of atomic additions.
"""

import hashlib

import cupy
import numpy
from cupyx.scipy import ndimage, sparse


def numbers(shape, dtype):
    count = int(numpy.prod(shape))
    return cupy.asarray((numpy.arange(count) * 7919 % 61).reshape(shape).astype(dtype))


def sorting(dtype):
    row = numbers((4096,), dtype)
    ordered = cupy.sort(row)
    yield ordered
    yield cupy.sort(numbers((64, 64), dtype), axis=0)
    yield row[cupy.argsort(row)]
    yield cupy.searchsorted(ordered, row)
    yield cupy.partition(row, 20)[20]
    yield cupy.unique(row)


def scans(dtype):
    table = numbers((64, 128), dtype)
    yield cupy.cumsum(table, axis=1)
    yield cupy.cumsum(table, axis=0)
    yield cupy.cumprod(table[:, :3], axis=1)
    yield table[table > 30]
    yield cupy.nonzero(table)[0]


def reductions(dtype):
    """With CUPY_ACCELERATORS=cub, a reduction of the last axis compiles CUB's BlockReduce."""
    table = numbers((32, 2048), dtype)
    yield cupy.nansum(table, axis=1)
    yield cupy.any(table, axis=1)
    yield table.argmax(axis=1)
    yield table.min(axis=0)
    yield table.sum(axis=0)


def images(dtype):
    image = numbers((48, 64), dtype)
    yield ndimage.gaussian_filter(image, 1.5)
    yield ndimage.uniform_filter(image, 3)
    yield ndimage.median_filter(image, 3)
    yield ndimage.maximum_filter(image, 5)
    yield ndimage.sobel(image)
    yield ndimage.convolve(image, numbers((3, 3), dtype), mode="wrap")
    yield ndimage.zoom(image, 1.5, order=3)
    yield ndimage.shift(image, (0.5, 1.25), order=1)
    yield ndimage.binary_erosion(image > 10)


def sparse_matrices(dtype):
    dense = (numpy.arange(32 * 48) * 7919 % 61).reshape(32, 48).astype(dtype)
    dense[dense < 40] = 0
    rows, columns = numpy.nonzero(dense)
    starts = numpy.searchsorted(rows, numpy.arange(33))
    parts = (dense[rows, columns], columns.astype("i"), starts.astype("i"))
    matrix = sparse.csr_matrix(tuple(map(cupy.asarray, parts)), shape=dense.shape)
    yield matrix.toarray()
    yield matrix.diagonal()
    yield matrix.power(2).data
    yield matrix.argmax(axis=1)
    yield matrix.multiply(cupy.asarray(dense)).data
    yield matrix[cupy.asarray([1, 5, 7])].data


for group, dtypes in [
    (sorting, ["int32", "float32", "float64"]),
    (scans, ["int32", "float32", "float64"]),
    (reductions, ["int32", "float32"]),
    (images, ["float32", "float64"]),
    (sparse_matrices, ["float32", "float64"]),
]:
    for dtype in dtypes:
        for result in group(dtype):
            digest = hashlib.sha256(result.get().tobytes()).hexdigest()
            print(group.__name__, dtype, result.shape, digest)
