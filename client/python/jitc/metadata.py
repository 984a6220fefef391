"""The metadata of a result. jitc-types.h says what each member means.

Each class lists the members of its C struct in order, and read() takes the layout from that list.
"""

import ctypes
import enum
import functools
import typing
from typing import Annotated, Any, NamedTuple, TypeVar

from ._library import text_of

U32 = Annotated[int, ctypes.c_uint32]
I32 = Annotated[int, ctypes.c_int32]
U64 = Annotated[int, ctypes.c_uint64]


class ArgKind(enum.IntEnum):
    VALUE, BUFFER, LOCAL, IMAGE, SAMPLER, PIPE, QUEUE, HIDDEN = range(8)


class AddressSpace(enum.IntEnum):
    PRIVATE, GLOBAL, CONSTANT, LOCAL, GENERIC = range(5)


class Access(enum.IntEnum):
    NONE, READ, WRITE, READ_WRITE = range(4)


class Qualifier(enum.IntFlag):
    CONST, RESTRICT, VOLATILE, PIPE = 1, 2, 4, 8


class Stage(enum.IntEnum):
    KERNEL, COMPUTE, VERTEX, FRAGMENT, GEOMETRY, TESS_CONTROL, TESS_EVALUATION = range(7)
    TASK, MESH, RAY_GENERATION, INTERSECTION, ANY_HIT, CLOSEST_HIT, MISS, CALLABLE = range(7, 15)


class Severity(enum.IntEnum):
    NOTE, WARNING, ERROR = range(3)


class Position(NamedTuple):
    file: str
    line: U32
    column: U32


class Arg(NamedTuple):
    name: str
    type: str
    kind: ArgKind
    address_space: AddressSpace
    access: Access
    qualifiers: Qualifier
    offset: U32
    size: U32
    alignment: U32
    pointee_alignment: U32


class Field(NamedTuple):
    name: str
    type: str
    offset: U32
    size: U32
    array_stride: U32
    matrix_stride: U32
    row_major: bool


class Struct(NamedTuple):
    name: str
    size: U32
    alignment: U32
    fields: list[Field]


class Binding(NamedTuple):
    name: str
    kind: str
    type: str
    set: U32
    binding: U32
    element_count: U32
    arg: I32
    size_arg: I32
    used: bool


class Varying(NamedTuple):
    name: str
    type: str
    builtin: str
    interpolation: str
    location: U32
    component: U32
    location_count: U32


class Kernel(NamedTuple):
    name: str
    symbol: str
    descriptor: str
    stage: Stage
    code_offset: U64
    code_size: U64
    descriptor_offset: U64
    args_size: U32
    args_alignment: U32
    wave_size: U32
    required_group_size: tuple[U32, U32, U32]
    max_group_size: U32
    vector_registers: U32
    scalar_registers: U32
    vector_spills: U32
    scalar_spills: U32
    local_memory: U32
    private_memory: U32
    dynamic_stack: bool
    position: Position
    args: list[Arg]
    hidden_args: list[Arg]
    bindings: list[Binding]
    inputs: list[Varying]
    outputs: list[Varying]


class PrintfFormat(NamedTuple):
    id: U32
    format: str
    arg_sizes: list[U32]


class LoweredName(NamedTuple):
    expression: str
    symbol: str


class ConstantInfo(NamedTuple):
    name: str
    type: str
    id: U32
    default_bits: U64


class Fixit(NamedTuple):
    start: Position
    end: Position
    replacement: str


class Diagnostic(NamedTuple):
    severity: Severity
    position: Position
    message: str
    option: str
    fixits: list[Fixit]


class Program(NamedTuple):
    kernels: list[Kernel]
    printf_formats: list[PrintfFormat]
    lowered_names: list[LoweredName]
    constants: list[ConstantInfo]
    structs: list[Struct]
    diagnostics: list[Diagnostic]


def _struct(members: dict[str, Any]) -> Any:
    return type("Layout", (ctypes.Structure,), {"_fields_": list(members.items())})


def _is_struct(kind: Any) -> bool:
    return hasattr(kind, "_fields")


@functools.cache
def _layout(kind: Any) -> Any:
    """The C type of an annotation. A list is a pointer and a count; it holds structs by pointer."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        return parts[1]
    if origin is tuple:
        return _layout(parts[0]) * len(parts)
    if origin is list:
        item = ctypes.POINTER(_layout(parts[0])) if _is_struct(parts[0]) else _layout(parts[0])
        return _struct({"items": ctypes.POINTER(item), "count": ctypes.c_size_t})
    if _is_struct(kind):
        return _struct({name: _layout(member) for name, member in kind.__annotations__.items()})
    return {str: ctypes.c_char_p, bool: ctypes.c_bool}.get(kind, ctypes.c_uint32)


def _convert(kind: Any, value: Any) -> Any:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        return value
    if origin is tuple:
        return tuple(value)
    if origin is list:
        items = value.items[: value.count]
        return [_convert(parts[0], item[0]) for item in items] if _is_struct(parts[0]) else items
    if _is_struct(kind):
        members = kind.__annotations__.items()
        return kind(*(_convert(member, getattr(value, name)) for name, member in members))
    return text_of(value) if kind is str else kind(value)


T = TypeVar("T")


def read(kind: type[T], address: int) -> T:
    """Copies the C struct at the address, with all that it points to."""
    described: Any = kind
    copy: T = _convert(described, _layout(described).from_address(address))
    return copy
