"""What torch.compile's keys leave out, and which of its compiles involve other ranks."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch import config as functorch_config
from torch._inductor import config, decomposition, lowering
from torch._inductor.runtime.cache_dir_utils import cache_dir
from torch.utils._pytree import tree_leaves

from ..client import Machine
from . import job, loaded_code

TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
COLLECTIVE_OPERATORS = ("c10d", "_c10d", "_dtensor", "symm_mem", "fsdp")
BUILTIN_OPERATORS = ("aten", "prims", "prim", "inductor", "mkldnn", "mkl", "quantized")

# With any of these, ranks exchange their decisions while they compile, or a user's code may.
COLLECTIVE_SETTINGS = (
    (functorch_config, "_sync_decision_cross_ranks"),
    (functorch_config, "joint_custom_pass"),
    (config, "distributed_max_autotune_gemm"),
    (config, "reorder_for_compute_comm_overlap"),
    (config, "aten_distributed_optimizations.enable_overlap_scheduling"),
    (config, "custom_partitioner_fn"),
    (config, "pre_grad_custom_pass"),
    (config, "joint_custom_pre_pass"),
    (config, "joint_custom_post_pass"),
    (config, "post_grad_custom_pre_pass"),
    (config, "post_grad_custom_post_pass"),
    (config, "_pre_fusion_custom_pass"),
    (config, "_post_fusion_custom_pass"),
)


def _tunes_operators() -> bool:
    """The candidates of a user's autotuned operator are timed on all ranks if they communicate."""
    functions = *lowering.lowerings.values(), *getattr(lowering, "user_lowerings", {}).values()
    files = {each.__code__.co_filename for each in functions if hasattr(each, "__code__")}
    return any(file.endswith("/kernel/custom_op.py") for file in files)


def compile_is_collective() -> bool:
    def is_set(owner: Any, path: str) -> bool:
        for name in path.split("."):
            owner = getattr(owner, name, None)
        return bool(owner)

    return bool(job.torch_rank()) and (
        _tunes_operators() or any(is_set(*setting) for setting in COLLECTIVE_SETTINGS)
    )


def collective_count() -> int:
    """How many collectives this rank has begun, where the back end counts them."""
    if not job.torch_rank():
        return 0
    count = 0
    for group in list(torch.distributed.distributed_c10d._world.pg_map):
        try:
            count += group._get_sequence_number_for_group()
        except RuntimeError:
            pass
    return count


def _nodes(graph_module: Any) -> Iterator[Any]:
    for module in graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            yield from module.graph.nodes


def _is_foreign(thing: object) -> bool:
    module = getattr(thing, "__module__", None) or "builtins"
    return module.partition(".")[0] not in ("torch", "builtins", "functools", "_operator", "math")


def _redefines_operators() -> bool:
    """Whether code from outside PyTorch decomposes or lowers one of PyTorch's own operators."""
    tables = lowering.lowerings, decomposition.decompositions, torch._decomp.decomposition_table
    return any(
        getattr(operator, "namespace", None) in ("aten", "prims")
        and _is_foreign(getattr(function, "func", function))
        for table in tables
        for operator, function in table.items()
    )


def needs_of(graph_module: Any, inputs: Any) -> set[str]:
    """The names of the PARTS that the code for this graph may depend on."""
    needs = {"code"} if _redefines_operators() else set()
    values = list(inputs)
    for node in _nodes(graph_module):
        values += tree_leaves(node.meta.get("val"))
        if node.op != "call_function":
            continue
        name = getattr(node.target, "_qualified_op_name", None) or getattr(node.target, "_name", "")
        namespace = name.partition("::")[0] if isinstance(name, str) and "::" in name else None
        if namespace and namespace.startswith(COLLECTIVE_OPERATORS):
            needs.add("rank")
        elif namespace and namespace not in BUILTIN_OPERATORS:
            needs |= {"code", "rank"}
        elif _is_foreign(node.target):
            needs.add("code")
    for value in values:
        if isinstance(value, torch.Tensor):
            if value.device.type == "cpu":
                needs.add("cpu")
            if _is_foreign(type(value)):
                needs.add("code")
    return needs if job.torch_rank() else needs - {"rank"}


@functools.cache
def _host_compiler(_candidates: str) -> str:
    from torch._inductor import cpp_builder, exc

    try:
        return str(cpp_builder.get_compiler_version_info(cpp_builder.get_cpp_compiler()))
    except exc.InvalidCxxCompiler:
        return ""


PARTS: dict[str, Callable[[], object]] = {
    # C++ kernels are written for a vector width, a number of threads and a compiler.
    "cpu": lambda: (
        job.machine(Machine.CPU),
        torch.backends.cpu.get_cpu_capability(),
        torch.get_num_threads(),
        _host_compiler(str(config.cpp.cxx)),
    ),
    # Sharded tensors and the passes for collectives put the rank into the code.
    "rank": job.torch_rank,
    # The Python behind a custom operator or a tensor subclass is traced, but is not in the key.
    "code": lambda: loaded_code.key(cache_dir(), TORCH_FOLDER),
}


def key_parts(needs: set[str]) -> tuple[object, ...]:
    build = torch.__version__, torch.version.git_version, torch.version.cuda, torch.version.hip
    return job.python_abi(), str(build), [(name, PARTS[name]()) for name in sorted(needs)]


def traced_files(needs: set[str]) -> dict[str, str]:
    return loaded_code.installed_files(TORCH_FOLDER) if "code" in needs else {}
