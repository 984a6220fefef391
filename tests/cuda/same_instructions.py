"""Checks that jitc's texture and surface functions give the instructions that NVRTC's give, with
each parameter in the same place."""

import re
import sys

import device_functions
import programs

LOAD = re.compile(r"ld\.param(?:\.v\d)?\.[a-z](\d+)\s+(\{.*?\}|%\w+), \[k\d+_param_(\d+)\+?(\d*)\]")
HALF = re.compile(r"(?:cvt\.u32\.u64\s+(%\w+)|mov\.b64\s+\{_, (%\w+)\}), (%\w+);")
ACCESS = re.compile(r"\b((?:tex|tld4|suld|sust)\.[\w.]+)([^;]*);")


def accesses(kernel):
    parameters = {}
    for bits, registers, number, offset in LOAD.findall(kernel):
        for lane, register in enumerate(re.findall(r"%\w+", registers)):
            parameters[register] = f"a{number}+{int(offset or 0) + lane * int(bits) // 8}"

    for low, high, pair in HALF.findall(kernel):
        if pair in parameters:
            name, offset = parameters[pair].split("+")
            parameters[low or high] = f"{name}+{int(offset) + (4 if high else 0)}"

    found = set()
    for name, operands in ACCESS.findall(kernel):
        # A surface holds bytes, and the compilers group them differently.
        if shape := re.fullmatch(r"(su.*?d)(?:\.v(\d))?\.b(\d+)\.(\w+)", name):
            name = f"{shape[1]}.{int(shape[2] or 1) * int(shape[3])}.{shape[4]}"
        place = operands[operands.index("[") :]
        place = place.partition("]")[0] if shape else place
        found.add((name, "|" in operands, *map(parameters.get, re.findall(r"%\w+", place))))
    return found


def by_kernel(ptx):
    return {
        name: accesses(text)
        for name, text in re.findall(r"\.entry (\w+)(.*?)\n}\n", ptx, re.DOTALL)
    }


kernels = [text for text in device_functions.all_kernels("90") if re.search(r"\b(tex|surf)", text)]
program = device_functions.program_of(kernels)
theirs = by_kernel(programs.with_nvrtc(program, "compute_90"))
ours = by_kernel(programs.with_jitc(program, output="ASSEMBLY").decode())
different = [name for name, found in theirs.items() if not found or found != ours[name]]
for name in different:
    print(next(text for text in kernels if f" {name}(" in text), theirs[name], ours[name])
print(f"{len(theirs) - len(different)} same, {len(different)} different")
sys.exit(1 if different else 0)
