"""Programs as NVRTC is given them, and how to compile one with it or with jitc.

A program is NAME.cu and NAME.json, which has its "options", its name expressions as "names", and
its in-memory "headers" as a path for each name.
"""

import ctypes
import dataclasses
import functools
import json
import os
import pathlib

CUDA = pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
CUDA_INCLUDES = [f"-I{CUDA}/include", f"-I{CUDA}/include/cccl"]


@dataclasses.dataclass
class Program:
    source: str
    options: list = dataclasses.field(default_factory=list)
    names: list = dataclasses.field(default_factory=list)
    headers: dict = dataclasses.field(default_factory=dict)

    def save(self, folder, name):
        folder = pathlib.Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        rest = dataclasses.asdict(self)
        (folder / f"{name}.cu").write_text(rest.pop("source"))
        (folder / f"{name}.json").write_text(json.dumps(rest, indent=1))

    @staticmethod
    def load(path):
        path = pathlib.Path(path)
        return Program(path.read_text(), **json.loads(path.with_suffix(".json").read_text()))

    def header_texts(self):
        return {name: pathlib.Path(path).read_text() for name, path in self.headers.items()}


class Rejected(Exception):
    """Its message is the compiler's log."""


def strings(items):
    return (ctypes.c_char_p * len(items))(*(item.encode() for item in items))


@functools.cache
def load_nvrtc():
    return ctypes.CDLL(str(min(CUDA.glob("lib64/libnvrtc.so.*"))))


def vendor_compile(library, prefix, output, program, target_option):
    """Returns the named output of NVRTC or hiprtc, whose calls differ only in their prefix."""

    def call(name, *args):
        return getattr(library, prefix + name)(*args)

    def get(what):
        size = ctypes.c_size_t()
        call(f"Get{what}Size", handle, ctypes.byref(size))
        data = ctypes.create_string_buffer(size.value + 1)
        call(f"Get{what}", handle, data)
        return data.value.decode(errors="replace")

    handle = ctypes.c_void_p()
    headers = program.header_texts()
    texts, names = strings(list(headers.values())), strings(list(headers))
    source = program.source.encode()
    call("CreateProgram", ctypes.byref(handle), source, b"k.cu", len(headers), texts, names)
    try:
        for name in program.names:
            call("AddNameExpression", handle, name.encode())
        options = [target_option, *program.options]
        if call("CompileProgram", handle, len(options), strings(options)) != 0:
            raise Rejected(get("ProgramLog"))
        return get(output)
    finally:
        call("DestroyProgram", ctypes.byref(handle))


def with_nvrtc(program, target="sm_90"):
    """Returns the PTX."""
    return vendor_compile(load_nvrtc(), "nvrtc", "PTX", program, f"-arch={target}")


def with_jitc(program, target="sm_90", output="BINARY", language="CUDA", **more):
    import jitc  # The programs that only save sources do not have it.

    def quote(option):
        return '"' + option.replace("\\", "\\\\").replace('"', '\\"') + '"'

    with jitc.Client() as client:
        try:
            return client.compile(
                program.source,
                target,
                " ".join(map(quote, program.options)),
                language=jitc.Language[language],
                output=jitc.Output[output],
                name="k.cu",
                headers=program.header_texts(),
                name_expressions=program.names,
                **more,
            ).binary
        except jitc.Error as error:
            raise Rejected(str(error)) from None
