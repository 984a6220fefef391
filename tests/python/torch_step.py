"""Compiled functions on the CPU, checked against eager PyTorch. Usage: torch_step.py CASE NUMBER"""

import sys

import torch
from faults import fault_in
from torch._inductor import compile_fx

case, number = sys.argv[1], int(sys.argv[2])
torch._inductor.config.cpp_cache_precompile_headers = False


def check(function, *inputs):
    outcomes = []
    for version in function, torch.compile(function, dynamic=case == "shapes"):
        copies = [each.detach().requires_grad_(each.requires_grad) for each in inputs]
        output = version(*copies)
        if output.requires_grad:
            output.sum().backward()
        outcomes.append([output, *(each.grad for each in copies)])
    torch.testing.assert_close(*outcomes)
    print("right")


def training():
    check(lambda x: (x * x * number).sum(), torch.ones(8, requires_grad=True))


def threads():
    torch.set_num_threads(number)
    check(lambda x: x.sum(), torch.ones(1 << 20))


def shapes():
    """Inductor's graph has a guard on the size, which is not in the key."""

    def guard(graph):
        size = graph.find_nodes(op="placeholder")[0].meta["val"]
        bool(size > 10)

    class Pass(torch._inductor.custom_graph_pass.CustomGraphPass):
        __call__, uuid = staticmethod(guard), staticmethod(lambda: "guard")

    torch._inductor.config.post_grad_custom_post_pass = Pass()
    check(lambda x: x @ x, torch.ones(number, number))


def operator():
    """The formula of the backward pass is in a file that the test edits."""
    from formula import backward

    @torch.library.custom_op("test::same", mutates_args=())
    def same(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    same.register_fake(torch.empty_like)
    same.register_autograd(backward)
    check(lambda x: same(x), torch.ones(4, 4, requires_grad=True))


def product():
    check(lambda x: x @ x, torch.ones(number, number))


def lowered():
    from torch._inductor.lowering import register_lowering

    register_lowering(torch.ops.aten.lgamma.default)(lambda x: x)
    product()


def tuning():
    """Inductor tunes only on a GPU, so this calls its cache as a kernel's autotuner does."""
    from types import SimpleNamespace

    from torch._inductor.runtime.autotune_cache import AutotuneCache

    configs = [
        SimpleNamespace(kwargs={"XBLOCK": size}, num_warps=4, num_stages=1) for size in (64, 128)
    ]
    cache = AutotuneCache.create({}, f"/proc/elsewhere/ab/kernel{number}.py", "configs")
    best = cache.read_best({}, configs)
    if not best:
        cache.save(configs[1], 2_000_000_000)
    print(best and best.kwargs)


with fault_in(compile_fx, "fx_codegen_and_compile"):
    globals()[case]()
