"""A sum over two processes, whose compile needs both, as XLA's autotuning does on GPUs.

Usage: jax_ranks.py PORT RANK
"""

import sys

import jax
import numpy
from jax._src import compiler, distributed

port, rank = sys.argv[1], int(sys.argv[2])
address = f"127.0.0.1:{port}"
jax.distributed.initialize(
    address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
)
compile_and_load = compiler.backend_compile_and_load


def compile_together(backend, module, devices, *more):
    if len(devices) > 1:
        distributed.global_state.client.wait_at_barrier("compile", 60_000)
    return compile_and_load(backend, module, devices, *more)


compiler.backend_compile_and_load = compile_together
mesh = jax.sharding.Mesh(jax.devices(), "x")
split, whole = (jax.NamedSharding(mesh, jax.P(*axes)) for axes in (["x"], []))
values = jax.make_array_from_process_local_data(split, numpy.full(4, rank + 1.0, "float32"))
print("sum", numpy.asarray(jax.jit(lambda x: (x * x).sum(), out_shardings=whole)(values)))
