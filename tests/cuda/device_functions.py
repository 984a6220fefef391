"""Checks that jitc has every device function of CUDA's own headers that NVRTC has built in.

Usage: device_functions.py CHIP

Each declaration becomes a kernel that calls it and asserts the type of its result. jitc must make
a cubin of them all without the file system, but for those that NVRTC does not take either.
"""

import re
import subprocess
import sys

import programs

TEXELS = ["float", "int2", "uchar4", "signed char", "short2", "uint4", "float4", "ushort1"]
SURFACE_WORDS = ["long long", "ulonglong2"]
DECLARATION = re.compile(r" *(template *<[^<>]*>)?([^;{}()]*)\b(\w+) *\(([^;{}()]*)\) *[;{]")
# The device runtime is a library that launches kernels. dim3's members are no free functions.
LEFT_OUT = re.compile(r"_*cuda|operator|dim3|uint3")
# NVRTC gives 0 or 1 as an int. These are bool in C++, in nvcc, and in jitc.
PREDICATES = ["isfinite", "isinf", "isnan", "signbit"]
TYPE_WORDS = [
    "char",
    "short",
    "int",
    "long",
    "unsigned",
    "signed",
    "float",
    "double",
    "const",
    "void",
]


def read_headers(chip):
    """Returns them as NVRTC sees them."""
    macros = ["__CUDACC__", "__CUDACC_RTC__", f"__CUDA_ARCH__={chip}0", "__LP64__"]
    macros += ["__cplusplus=201703L", "__CUDACC_VER_MAJOR__=13", "__THROW=", "_CRTIMP="]
    command = ["cpp", "-P", "-w", "-undef", "-nostdinc", *programs.CUDA_INCLUDES]
    command += [f"-D{macro}" for macro in macros]
    source = "#include <vector_functions.h>\n#include <crt/device_functions.h>\n"
    source += "#include <crt/common_functions.h>\n"
    return simplify(subprocess.check_output(command, input=source, text=True))


def simplify(text):
    """Returns one line without strings, in which only __device__ is left of the attributes."""
    text = re.sub(r'^#.*|"(?:[^"\\]|\\.)*"', "", text, flags=re.MULTILINE)
    text = " ".join(text.split()).replace("__attribute__((device))", " DEVICE ")
    return re.sub(r"(__attribute__|throw|asm) *\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", "", text)


def type_of(parameter):
    parameter = parameter.partition("=")[0].strip()
    named = re.fullmatch(r"(.*[\s*&])(\w+)", parameter)
    is_name = named and named[2] not in TYPE_WORDS and named[1].strip() not in ("const", "enum")
    return named[1].strip() if is_name else parameter


def declarations(text, left_out):
    """Yields the type of the result, the function, and the types of its parameters."""
    for template, before, name, parameters in DECLARATION.findall(text):
        if "DEVICE" not in before or left_out.match(name):
            continue
        result = re.sub(r"\b(DEVICE|extern|static|inline|__inline__|constexpr)\b", "", before)
        result = re.sub(r"typename __nv_\w+<T>::type", "void", result).strip()
        types = [
            type_of(word) for word in parameters.split(",") if word.strip() not in ("", "void")
        ]
        if "operator" in result or "..." in types:
            continue
        if not template:
            yield result, name, types
            continue
        is_texture = name.startswith(("tex", "surf"))
        texels = TEXELS + SURFACE_WORDS * name.startswith("surf") if is_texture else ["int4"]
        for texel in texels:
            first, *rest = (re.sub(r"\bT\b", texel, word) for word in [result, *types])
            yield first, f"{name}<{texel}>" if result == "T" else name, rest


def kernel(number, result, name, types):
    parameters = "".join(f", {word} a{i}" for i, word in enumerate(types))
    call = f"{name}({', '.join(f'a{i}' for i in range(len(types)))})"
    store = "" if result == "void" else "*out = "
    check = f"static_assert(same<decltype({call}), {result}>::value);" * (name not in PREDICATES)
    head = f'extern "C" __global__ void k{number}({result} *out{parameters})'
    return f"{head} {{ {store}{call}; {check} }}\n"


def program_of(kernels):
    return programs.Program(
        "template <class, class> struct same { enum { value = 0 }; };\n"
        "template <class T> struct same<T, T> { enum { value = 1 }; };\n" + "".join(kernels)
    )


def refused(compiler, kernels):
    """Returns a log for each of the kernels that the compiler does not take."""
    try:
        if kernels:
            compiler(program_of(kernels))
        return {}
    except programs.Rejected as rejection:
        if len(kernels) == 1:
            return {kernels[0]: str(rejection)}
    middle = len(kernels) // 2
    return refused(compiler, kernels[:middle]) | refused(compiler, kernels[middle:])


def all_kernels(chip):
    return kernels_of(declarations(read_headers(chip), LEFT_OUT))


def kernels_of(functions):
    unique = {(result, name, tuple(types)): None for result, name, types in functions}
    return [kernel(number, *declaration) for number, declaration in enumerate(unique)]


def check(kernels, with_ours, with_theirs):
    """Prints the kernels that only the vendor's compiler takes, and returns an exit status."""
    ours = refused(with_ours, kernels)
    theirs = refused(with_theirs, list(ours))
    missing = [text + log for text, log in ours.items() if text not in theirs]
    print(*missing, f"{len(kernels) - len(ours)} built, {len(missing)} missing", sep="\n")
    return 1 if missing else 0


if __name__ == "__main__":
    target = f"sm_{sys.argv[1]}"
    sys.exit(
        check(
            all_kernels(sys.argv[1]),
            lambda program: programs.with_jitc(program, target, no_filesystem=True),
            lambda program: programs.with_nvrtc(program, target),
        )
    )
