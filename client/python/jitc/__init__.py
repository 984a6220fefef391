"""GPU code from the jitc compile cache.

    with jitc.Client() as client:
        result = client.compile(source, target="gfx1100", options="-DN=4")
        print(result.program.kernels[0].name, len(result.binary))

This is a thin layer over libjitc-client, whose header, jitc.h, has the contract of each call.
"""

from ._library import Error, ErrorCode, version
from .client import Blob, Client, Language, Machine, Output, Rejected, Result, machine_id
from .frameworks import enable

__all__ = [
    "Blob",
    "Client",
    "Error",
    "ErrorCode",
    "Language",
    "Machine",
    "Output",
    "Rejected",
    "Result",
    "enable",
    "machine_id",
    "version",
]
