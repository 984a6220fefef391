"""The declarations of jitc.h, for ctypes."""

import ctypes
import enum
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_size_t, c_uint32, c_uint64, c_void_p

from ._folder import FOLDER

lib = ctypes.CDLL(os.path.join(FOLDER, os.pardir, os.pardir, "libjitc-client.so.0"))

ID_SIZE = 65
NO_CACHE, NO_FILESYSTEM, NVIDIA_OPENCL = 1, 2, 4
BLOB_SCOPED, BLOB_NO_LEASE = 1, 2

KeepWaiting = ctypes.CFUNCTYPE(c_bool, c_void_p)


class Options(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("socket", c_char_p),
        ("no_autostart", c_bool),
        ("log", c_void_p),
        ("log_context", c_void_p),
        ("keep_waiting", KeepWaiting),
        ("wait_context", c_void_p),
    ]


class Input(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("data", c_char_p), ("size", c_size_t)]


class Constant(ctypes.Structure):
    _fields_ = [("id", c_uint32), ("bits", c_uint64)]


class Request(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("source", c_char_p),
        ("source_size", c_size_t),
        ("target", c_char_p),
        ("options", c_char_p),
        ("name", c_char_p),
        ("language", c_uint32),
        ("output", c_uint32),
        ("flags", c_uint32),
        ("extensions", c_char_p),
        ("headers", POINTER(Input)),
        ("header_count", c_size_t),
        ("objects", POINTER(Input)),
        ("object_count", c_size_t),
        ("name_expressions", POINTER(c_char_p)),
        ("name_expression_count", c_size_t),
        ("constants", POINTER(Constant)),
        ("constant_count", c_size_t),
        ("directory", c_char_p),
        ("timeout_ms", c_uint32),
        ("priority", c_int32),
    ]


class BlobKey(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("data", c_char_p),
        ("size", c_size_t),
        ("driver", c_char_p),
        ("name", c_char_p),
        ("timeout_ms", c_uint32),
        ("lease_ms", c_uint32),
        ("flags", c_uint64),
    ]


def _declare(name: str, result: object, *arguments: object) -> None:
    function = getattr(lib, "jitc_" + name)
    function.restype, function.argtypes = result, arguments


_HANDLE, _OUT, _KEY = c_void_p, POINTER(c_void_p), POINTER(BlobKey)
_declare("version", c_char_p)
_declare("last_error", c_char_p)
_declare("open", c_int, POINTER(Options), _OUT)
_declare("close", None, _HANDLE)
_declare("toolchain_id", c_int, _HANDLE, c_char_p, c_char_p)
_declare("machine_id", c_int, c_uint32, c_char_p)
_declare("compile", c_int, _HANDLE, POINTER(Request), _OUT)
_declare("result_free", None, _HANDLE)
_declare("result_binary", c_void_p, _HANDLE, POINTER(c_size_t))
_declare("result_log", c_char_p, _HANDLE)
_declare("result_program", c_void_p, _HANDLE)
_declare("result_is_hit", c_bool, _HANDLE)
_declare("result_compile_us", c_uint64, _HANDLE)
_declare("result_key", None, _HANDLE, c_char_p)
_declare("blob_acquire", c_int, _HANDLE, _KEY, _OUT, _OUT)
_declare("blob_put", c_int, _HANDLE, _KEY, c_char_p, c_size_t, c_uint64)
_declare("blob_replace", c_int, _HANDLE, _KEY, c_char_p, c_size_t)
_declare("blob_remove", c_int, _HANDLE, _KEY)
_declare("lease_add_file", c_int, _HANDLE, c_char_p)
_declare("lease_add_file_after", c_int, _HANDLE, c_char_p, c_bool)
_declare("lease_is_contended", c_bool, _HANDLE)
_declare("lease_release", None, _HANDLE)
_declare("lease_commit", c_int, _HANDLE, c_char_p, c_size_t)
_declare("lease_free", None, _HANDLE)
_declare("count_unused", None, _HANDLE, _HANDLE, c_char_p, c_bool)
_declare("count_bypass", None, _HANDLE, c_char_p, c_char_p)


class ErrorCode(enum.IntEnum):
    REJECTED = -1000
    OPTION = -1001
    UNAVAILABLE = -1002
    VERSION = -1003
    PROTOCOL = -1004
    LIMIT = -1005
    CRASHED = -1006
    HUNG = -1007
    MEMORY = -1008
    TOOLCHAIN = -1009


class Error(Exception):
    """A call failed. Its code is an ErrorCode, or a negated errno value."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


def text_of(value: bytes) -> str:
    return value.decode(errors="surrogateescape")


def check(code: int) -> None:
    if code < 0:
        raise Error(code, text_of(lib.jitc_last_error()))


def version() -> str:
    """The version of the library that is loaded."""
    return text_of(lib.jitc_version())
