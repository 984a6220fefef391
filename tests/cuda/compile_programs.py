"""Compiles saved programs to cubins with jitc, and names those that only NVRTC compiles.

Usage: compile_programs.py FILE.cu...
"""

import sys

import programs


def compiles(compiler, program):
    """Returns None, or the log of the failure."""
    try:
        compiler(program)
    except programs.Rejected as rejection:
        return str(rejection)
    return None


built = refused = 0
for path in sys.argv[1:]:
    program = programs.Program.load(path)
    log = compiles(programs.with_jitc, program)
    if log is None:
        built += 1
    elif compiles(programs.with_nvrtc, program) is None:
        refused += 1
        print(f"{path}:\n{log}")
print(f"{built} built, {refused} refused")
sys.exit(1 if refused else 0)
