"""Saves the programs that Warp would give NVRTC for its examples and tests. It needs no GPU.

Usage: from_warp.py FOLDER
"""

import importlib
import pathlib
import sys
import tempfile

import warp
from programs import Program

ROOT = pathlib.Path(warp.__file__).parent
OPTIONS = f"""--include-path={ROOT}/native --std=c++17 --Ofast-compile=0 -pch --define-macro=NDEBUG
    --undefine-macro=WP_VERIFY_FP --define-macro=WP_ENABLE_MATHDX=0 --fmad=true --restrict
    --device-as-default-execution-space --extra-device-vectorization --diag-suppress=177,550"""
PATTERNS = ["examples/core/*.py", "examples/optim/*.py", "examples/tile/*.py"] + [
    f"tests/**/test_{name}.py"
    for name in [
        "atomic_cas",
        "bool",
        "fp16",
        "noise",
        "print",
        "rand",
        "texture",
        "tile_reduce",
        "tile_sort",
    ]
]

with tempfile.TemporaryDirectory() as warp.config.kernel_cache_dir:
    warp.init()
    for path in sorted(path for pattern in PATTERNS for path in ROOT.glob(pattern)):
        name = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
        try:
            importlib.import_module(name)
            module = warp.get_module(name)
            options = module.resolve_options(warp.config) | {"output_arch": 90}
            source = module._run_codegen(options, is_cpu=False)[0]
        except (Exception, SystemExit) as error:  # noqa: BLE001
            # It needs a GPU, or a package that is not here.
            print(f"{name}: {error}", file=sys.stderr)
            continue
        if "__global__" in source:
            Program(source, OPTIONS.split()).save(sys.argv[1], path.stem)
