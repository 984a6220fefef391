"""Compiling, and blobs with their leases."""

from __future__ import annotations

import ctypes
import enum
import errno
import functools
import math
import os
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Union

from . import _library
from ._connection import Connection
from ._library import Error, ErrorCode, check, lib, text_of

if TYPE_CHECKING:
    from . import metadata

Text = Union[str, bytes]
Path = Union[str, bytes, "os.PathLike[str]"]


class Language(enum.IntEnum):
    OPENCL, CUDA, HIP, LLVM, SPIRV, GLSL, HLSL, LINK = range(8)


class Output(enum.IntEnum):
    BINARY, OBJECT, ASSEMBLY, IR, OPTIMIZED_IR, DESCRIPTION = range(6)


class Machine(enum.IntFlag):
    """What a key may need to cover, beyond the architecture."""

    LIBC, CPU, GPUS, GPU_DRIVERS, DISTRIBUTION = 1, 2, 4, 8, 16


def _bytes(value: Text) -> bytes:
    return value.encode(errors="surrogateescape") if isinstance(value, str) else bytes(value)


def _string(value: Path) -> bytes:
    encoded = _bytes(os.fspath(value))
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def _milliseconds(seconds: float | None) -> int:
    return 0 if seconds is None else math.ceil(min(max(seconds * 1000, 1), 2**32 - 1))


def _array(kind: Any, items: Sequence[object]) -> tuple[Any, int]:
    return (kind * len(items))(*items), len(items)


def _inputs(inputs: Mapping[str, Text] | None) -> tuple[Any, int]:
    named = [(_string(name), _bytes(data)) for name, data in (inputs or {}).items()]
    return _array(_library.Input, [(name, data, len(data)) for name, data in named])


def machine_id(parts: Machine) -> str:
    """Differs between machines that differ in these parts. Put it in the key of a blob."""
    text = ctypes.create_string_buffer(_library.ID_SIZE)
    check(lib.jitc_machine_id(parts, text))
    return text_of(text.value)


class Result:
    """A compiled program, or a blob that was found. It outlives its client."""

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._as_parameter_ = handle
        weakref.finalize(self, lib.jitc_result_free, handle).atexit = False

    @property
    def binary(self) -> bytes:
        size = ctypes.c_size_t()
        return ctypes.string_at(lib.jitc_result_binary(self, size), size.value)

    @property
    def log(self) -> str:
        return text_of(lib.jitc_result_log(self))

    @property
    def is_hit(self) -> bool:
        return bool(lib.jitc_result_is_hit(self))

    @property
    def compile_seconds(self) -> float:
        """What the compile took, whenever it ran."""
        return float(lib.jitc_result_compile_us(self)) / 1e6

    @property
    def key(self) -> str:
        """As `jitcctl inspect` and `jitcctl purge` take it."""
        text = ctypes.create_string_buffer(_library.ID_SIZE)
        lib.jitc_result_key(self, text)
        return text_of(text.value)

    @functools.cached_property
    def program(self) -> metadata.Program:
        from . import metadata

        address = lib.jitc_result_program(self)
        if not address:
            raise MemoryError
        return metadata.read(metadata.Program, address)

    def kernel(self, name: str) -> metadata.Kernel:
        """Raises KeyError if there is none of that name."""
        return {kernel.name: kernel for kernel in self.program.kernels}[name]


class Rejected(Error):
    """The source does not compile. The message is the log."""

    result: Result


def _put(connection: Connection, key: _library.BlobKey, data: bytes, seconds: float) -> None:
    check(connection.call(lib.jitc_blob_put, key, data, len(data), round(seconds * 1e6)))


class Blob:
    """The outcome of Client.blob(): a stored blob, or the duty to make it.

    Leaving its `with` block gives up the lease, so that those who wait go on at once.
    """

    def __init__(self, connection: Connection, key: _library.BlobKey) -> None:
        self._connection, self._key = connection, key
        found, self._lease = ctypes.c_void_p(), ctypes.c_void_p()
        self._free_lease = weakref.finalize(self, self._free, self._lease, connection)
        self._free_lease.atexit = False
        self._has_files = False
        result = Result(found)
        code = connection.call(lib.jitc_blob_acquire, key, found, self._lease)
        self._started = time.monotonic()
        self.result: Result | None = result if found else None
        if code != -errno.ENOENT or not key.flags & _library.BLOB_NO_LEASE:
            check(code)

    @staticmethod
    def _free(lease: ctypes.c_void_p, _kept_open: Connection) -> None:
        lib.jitc_lease_free(lease)
        lease.value = None

    def __enter__(self) -> Blob:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._free_lease()

    @property
    def data(self) -> bytes | None:
        """The stored blob, or None on a miss."""
        return self.result.binary if self.result else None

    @property
    def is_contended(self) -> bool:
        """Whether someone waits for the lease."""
        return bool(lib.jitc_lease_is_contended(self._lease))

    def add_file(self, path: Path) -> None:
        """Makes the blob depend on what the path is now. Call it before the compiler looks."""
        check(lib.jitc_lease_add_file(self._lease, _string(path)))
        self._has_files = True

    def add_file_after(self, path: Path, found: bool = True) -> None:
        """The same, for a compiler that says only afterwards where it looked."""
        check(lib.jitc_lease_add_file_after(self._lease, _string(path), found))
        self._has_files = True

    def release(self) -> None:
        """Lets those who wait go on. The blob can still be stored."""
        lib.jitc_lease_release(self._lease)

    def store(self, data: bytes, compile_seconds: float | None = None) -> None:
        """Stores the blob. Its time is that since it was asked for, unless one is given."""
        data = bytes(data)
        if self._lease and (self._has_files or compile_seconds is None):
            check(self._connection.call(self._commit, data))
        elif self._has_files:
            raise ValueError("a blob with files must be stored before it is closed")
        else:
            if compile_seconds is None:
                compile_seconds = time.monotonic() - self._started
            _put(self._connection, self._key, data, compile_seconds)

    def _commit(self, _client: object, data: bytes) -> int:
        return int(lib.jitc_lease_commit(self._lease, data, len(data)))

    def count_unused(self, reason: str, asks_again: bool = False) -> None:
        """Takes back the hit, because the blob could not be used."""
        self._connection.call(lib.jitc_count_unused, self.result, _string(reason), asks_again)
        self._started = time.monotonic()


def _blob_key(key: Text, driver: str, name: str = "", flags: int = 0) -> _library.BlobKey:
    data = _bytes(key)
    flags |= _library.BLOB_SCOPED if driver else 0
    size = ctypes.sizeof(_library.BlobKey)
    return _library.BlobKey(size, data, len(data), _string(driver), _string(name), 0, 0, flags)


class Client:
    """A connection to the daemon, which is started if none runs. Any thread may use it."""

    def __init__(self, socket: Path | None = None, *, autostart: bool = True) -> None:
        self._open: Connection | None = Connection(_string(socket) if socket else None, autostart)

    def __enter__(self) -> Client:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Calls and blobs that are under way keep the connection until they end."""
        self._open = None

    @property
    def _connection(self) -> Connection:
        if not self._open:
            raise ValueError("the client is closed")
        return self._open

    def compile(
        self,
        source: Text,
        target: str,
        options: str = "",
        *,
        name: Path = "",
        language: Language = Language.OPENCL,
        output: Output = Output.BINARY,
        extensions: str = "",
        headers: Mapping[str, Text] | None = None,
        objects: Mapping[str, bytes] | None = None,
        name_expressions: Sequence[str] = (),
        constants: Mapping[int, int] | None = None,
        no_cache: bool = False,
        no_filesystem: bool = False,
        nvidia_opencl: bool = False,
        directory: Path | None = None,
        timeout: float | None = None,
        priority: int = 0,
    ) -> Result:
        """The arguments are the members of jitc_request. Raises Rejected, or another Error."""
        code = _bytes(source)
        request = _library.Request(
            ctypes.sizeof(_library.Request),
            code,
            len(code),
            _string(target),
            _string(options),
            _string(name),
            language,
            output,
            no_cache * _library.NO_CACHE
            | no_filesystem * _library.NO_FILESYSTEM
            | nvidia_opencl * _library.NVIDIA_OPENCL,
            _string(extensions),
            *_inputs(headers),
            *_inputs(objects),
            *_array(ctypes.c_char_p, [_string(expression) for expression in name_expressions]),
            *_array(_library.Constant, list((constants or {}).items())),
            _string(directory) if directory else None,
            _milliseconds(timeout),
            priority,
        )
        handle = ctypes.c_void_p()
        result = Result(handle)
        status = self._connection.call(lib.jitc_compile, request, handle)
        if status == ErrorCode.REJECTED:
            rejected = Rejected(status, result.log)
            rejected.result = result
            raise rejected
        check(status)
        return result

    def toolchain_id(self, target: str) -> str:
        """The identity of all that can change the code for the target."""
        text = ctypes.create_string_buffer(_library.ID_SIZE)
        check(self._connection.call(lib.jitc_toolchain_id, _string(target), text))
        return text_of(text.value)

    def blob(
        self,
        key: Text,
        *,
        driver: str = "",
        name: str = "",
        lease: bool = True,
        timeout: float | None = None,
        lease_seconds: float | None = None,
    ) -> Blob:
        """Finds the blob, or takes the lease to make it; waits while another holds that.

        A driver's name is part of the key. Without `lease`, this neither waits nor makes others.
        """
        described = _blob_key(key, driver, name, 0 if lease else _library.BLOB_NO_LEASE)
        described.timeout_ms = _milliseconds(timeout)
        described.lease_ms = _milliseconds(lease_seconds)
        return Blob(self._connection, described)

    def put(
        self,
        key: Text,
        data: bytes,
        *,
        driver: str = "",
        name: str = "",
        compile_seconds: float = 0,
    ) -> None:
        """Stores a blob that was not asked for."""
        _put(self._connection, _blob_key(key, driver, name), bytes(data), compile_seconds)

    def replace(self, key: Text, data: bytes, *, driver: str = "", name: str = "") -> None:
        """Removes the key's blobs, and stores another in the same step."""
        described, data = _blob_key(key, driver, name), bytes(data)
        check(self._connection.call(lib.jitc_blob_replace, described, data, len(data)))

    def remove(self, key: Text, *, driver: str = "") -> None:
        check(self._connection.call(lib.jitc_blob_remove, _blob_key(key, driver)))

    def count_bypass(self, driver: str, reason: str) -> None:
        """Counts a build that was done without the cache."""
        self._connection.call(lib.jitc_count_bypass, _string(driver), _string(reason))
