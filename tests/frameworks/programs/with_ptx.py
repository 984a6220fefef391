"""Gives PTX to NVIDIA's driver, which compiles it, and runs each of its kernels."""

import ctypes
import hashlib

KERNELS, ROUNDS, THREADS = 72, 300, 128


def kernel(number):
    rounds = "".join(
        f"""
        mad.lo.u32 %value, %value, {2 * (number * ROUNDS + index) + 3}, %thread;
        shr.u32 %high, %value, {index % 13 + 7};
        xor.b32 %value, %value, %high;"""
        for index in range(ROUNDS)
    )
    return f"""
    .visible .entry stir{number}(.param .u64 values)
    {{
        .reg .b32 %thread, %value, %high;
        .reg .b64 %address;
        ld.param.u64 %address, [values];
        mov.u32 %thread, %tid.x;
        mad.wide.u32 %address, %thread, 4, %address;
        ld.u32 %value, [%address];{rounds}
        st.u32 [%address], %value;
        ret;
    }}"""


def module_text():
    header = ".version 7.0\n.target sm_75\n.address_size 64\n"
    return header + "".join(kernel(number) for number in range(KERNELS))


def main():
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        status = getattr(driver, name)(*arguments)
        assert status == 0, f"{name} gave {status}"

    context, module, function, values = (ctypes.c_void_p() for _ in range(4))
    results = (ctypes.c_uint32 * THREADS)(*range(THREADS))
    size = ctypes.c_size_t(ctypes.sizeof(results))
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(values))

    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), module_text().encode())
    call("cuMemAlloc_v2", ctypes.byref(values), size)
    call("cuMemcpyHtoD_v2", values, results, size)
    for number in range(KERNELS):
        call("cuModuleGetFunction", ctypes.byref(function), module, f"stir{number}".encode())
        call("cuLaunchKernel", function, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
    call("cuMemcpyDtoH_v2", results, values, size)
    print(hashlib.sha256(results).hexdigest())


if __name__ == "__main__":
    main()
