"""Compiles through cuda-bindings, and prints the lowered name and a digest of the cubin."""
import hashlib

from cuda.bindings import nvrtc


def checked(status, *values):
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, status
    return values[0] if values else None


source = b"template <int N> __global__ void k(int *p) { *p = N; }"
program = checked(*nvrtc.nvrtcCreateProgram(source, b"k.cu", 0, [], []))
checked(*nvrtc.nvrtcAddNameExpression(program, b"k<3>"))
checked(*nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_80"]))
cubin = bytearray(checked(*nvrtc.nvrtcGetCUBINSize(program)))
checked(*nvrtc.nvrtcGetCUBIN(program, cubin))
print(checked(*nvrtc.nvrtcGetLoweredName(program, b"k<3>")), hashlib.sha256(cubin).hexdigest())
