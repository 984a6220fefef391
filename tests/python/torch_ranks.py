"""Compiled functions in a job of two ranks. Usage: torch_ranks.py FILE RANK"""

import datetime
import sys

import torch
import torch.distributed as dist
from torch._dispatch.python import no_python_dispatcher
from torch.distributed import _functional_collectives as collectives
from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh

rank = int(sys.argv[2])
dist.init_process_group("gloo", f"file://{sys.argv[1]}", datetime.timedelta(seconds=120), 2, rank)
mesh = init_device_mesh("cpu", (2,))
x = torch.arange(16.0).reshape(4, 4)

# The ranks have this graph in common.
torch.testing.assert_close(torch.compile(lambda x: x @ x)(x), x @ x)

# Each rank traces its own half into this one.
whole = DTensor.from_local(x, mesh, [Replicate()])
half = torch.compile(lambda t: t.redistribute(mesh, [Shard(0)]).to_local() @ x)(whole)
torch.testing.assert_close(half, x.chunk(2)[rank] @ x)


def outside_python_dispatcher(collective):
    """Inside it, Gloo holds the GIL while it takes a lock whose owner may need the GIL, and hangs."""

    def call(*args, **kwargs):
        with no_python_dispatcher():
            return collective(*args, **kwargs)

    return call


# The ranks talk while they compile this one.
dist.all_gather_object = outside_python_dispatcher(dist.all_gather_object)
dist.all_reduce = outside_python_dispatcher(dist.all_reduce)
with torch._functorch.config.patch(_sync_decision_cross_ranks=True):
    y = x.clone().requires_grad_()
    summed = torch.compile(lambda y: y @ collectives.all_reduce(x, "sum", dist.group.WORLD))(y)
    summed.backward(x)
torch.testing.assert_close(y.grad, x @ (2 * x).T)
dist.barrier()
dist.destroy_process_group()
print("right")
