"""Checks that HIP's prelude has the device functions that hiprtc has built in, as
device_functions.py does for CUDA.

Usage: hip_functions.py LIBHIPRTC
"""

import ctypes
import pathlib
import re
import subprocess
import sys

import device_functions
import programs

CHIP = "gfx90a"
# These need ROCm's headers, as do the functions in namespaces. The rest are its inner workings.
LEFT_OUT = re.compile(
    r"tex|surf|hipC|make_hip|amd_mixed_dot|__smid|operator|"
    r"__(ockl|ocml|llvm|hip|assert|amdgcn|to_local|local_to|get_dynamic|work_group|barrier|named)"
)
INTEGERS = {"int32_t": "int", "uint32_t": "unsigned", "uint64_t": "unsigned long long"}
# Kernels that have halves, or the types of a template for any number.
UNSUITED = re.compile(r"__half|__T|m(in|ax)<")
# hiprtc gives these other types of result than HIP's manual does, so those are not asserted.
MISDECLARED = re.compile(r"(= (?:__hadd|atomicMin)\(.*?;).*")


def read_header(library):
    builtins = ctypes.CDLL(str(min(library.parent.glob("libhiprtc-builtins.so*"))))
    size = ctypes.c_uint.in_dll(builtins, "__hipRTC_header_size").value
    source = bytes((ctypes.c_char * size).in_dll(builtins, "__hipRTC_header"))
    command = f"""clang-22 -x hip --cuda-device-only --offload-arch={CHIP} -nogpuinc -nogpulib -E -P
        -w -D__HIPCC_RTC__ -D__AMDGCN_WAVEFRONT_SIZE=64 -o - -"""
    text = subprocess.check_output(command.split(), input=source).decode()
    for name, meaning in INTEGERS.items():
        text = re.sub(rf"\b{name}\b", meaning, text)
    return device_functions.simplify(text)


def outside_braces(text):
    count = 1
    while count:
        text, count = re.subn(r"\{[^{}]*\}", ";", text)
    return text


def main(library):
    hiprtc = ctypes.CDLL(library)
    text = outside_braces(read_header(pathlib.Path(library)))
    kernels = device_functions.kernels_of(device_functions.declarations(text, LEFT_OUT))
    kernels = [MISDECLARED.sub(r"\1}", kernel) for kernel in kernels if not UNSUITED.search(kernel)]
    return device_functions.check(
        kernels,
        lambda one: programs.with_jitc(one, CHIP, language="HIP", no_filesystem=True),
        lambda one: programs.vendor_compile(
            hiprtc, "hiprtc", "Code", one, f"--offload-arch={CHIP}"
        ),
    )


sys.exit(main(sys.argv[1]))
