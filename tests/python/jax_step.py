"""One small training step. Usage: jax_step.py SCALE [callback|serialized]"""

import sys

import jax
import numpy
from faults import fault_in
from jax._src import compiler


@jax.jit
def step(weights, x):
    if "callback" in sys.argv:
        jax.debug.callback(print, 7)
    return jax.grad(lambda w: (jax.numpy.tanh(x @ w) * float(sys.argv[1])).sum())(weights)


values = numpy.linspace(-1, 1, 64, dtype="float32").reshape(8, 8)
with fault_in(compiler, "backend_compile_and_load"):
    print(numpy.asarray(step(values, values)).sum())
if "serialized" in sys.argv:
    from jax.experimental.serialize_executable import deserialize_and_load, serialize

    copy = deserialize_and_load(*serialize(step.lower(values, values).compile()))
    print(numpy.asarray(copy(values, values)).sum())
