"""Runs kernels that PyOpenCL generates, and checks them against NumPy."""
import numpy
import pyopencl
import pyopencl.array
import pyopencl.clmath

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
host = numpy.arange(1000, dtype=numpy.float32) / 8
x = pyopencl.array.to_device(queue, host)

assert numpy.array_equal((x * 2 + x).get(), host * 3)
assert numpy.allclose(pyopencl.clmath.sin(x).get(), numpy.sin(host), atol=1e-6)
assert pyopencl.array.sum(x).get() == host.sum()

# Complex numbers come from a header that PyOpenCL has the driver include.
z = pyopencl.array.to_device(queue, (host + 1j).astype(numpy.complex64))
assert numpy.allclose((z * z).get(), (host + 1j) ** 2)

program = pyopencl.Program(queue.context, "kernel void k(global float *p) { p[get_global_id(0)] += 1; }")
program.build().k(queue, host.shape, None, x.data)
assert numpy.array_equal(x.get(), host + 1)
print("right")
