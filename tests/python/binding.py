"""Tests of the Python binding, against a running daemon. tests/e2e/python.bats runs them."""

import ctypes
import errno
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path

import jitc
from jitc import _library, metadata

ROOT = Path(__file__).resolve().parents[2]
SOURCE = """
typedef struct { char a; int b; } pair;
__attribute__((reqd_work_group_size(8, 4, 2)))
kernel void fill(global const int *restrict in, local float *scratch, pair p) { printf("%d", in[N]); }
"""


def jitcctl(*arguments):
    return json.loads(subprocess.check_output(["jitcctl", *arguments, "--json"]))


def wait_for_waiters(count):
    while not any(job["waiters"] == count for job in jitcctl("stats")["jobs"]):
        time.sleep(0.01)


class Binding(unittest.TestCase):
    def setUp(self):
        self.client = jitc.Client()
        self.addCleanup(self.client.close)

    def test_a_compile_misses_then_hits_and_equals_that_of_jitcctl(self):
        Path("fill.cl").write_text(SOURCE)
        first = self.client.compile(SOURCE, "gfx1030", "-DN=1", name="fill.cl")
        second = self.client.compile(SOURCE.encode(), "gfx1030", "-DN=1", name=Path("fill.cl"))
        self.client.close()
        theirs = jitcctl("compile", "fill.cl", "--target=gfx1030", "--options=-DN=1", "-o", "out")
        self.assertEqual((first.is_hit, second.is_hit, theirs["cache"]), (False, True, "hit"))
        self.assertEqual(second.binary, Path("out").read_bytes())
        self.assertEqual(second.key, theirs["key"])
        self.assertGreater(second.compile_seconds, 0)

    def test_metadata(self):
        result = self.client.compile(SOURCE, "gfx1030", "-DN=2")
        kernel = result.kernel("fill")
        self.assertEqual(kernel.required_group_size, (8, 4, 2))
        self.assertEqual([arg.name for arg in kernel.args], ["in", "scratch", "p"])
        self.assertEqual([arg.kind.name for arg in kernel.args], ["BUFFER", "LOCAL", "VALUE"])
        self.assertEqual(
            kernel.args[0].qualifiers, metadata.Qualifier.CONST | metadata.Qualifier.RESTRICT
        )
        self.assertEqual(
            [(each.format, each.arg_sizes) for each in result.program.printf_formats], [("%d", [4])]
        )
        self.assertRaises(KeyError, result.kernel, "other")
        described = self.client.compile(SOURCE, "gfx1030", "-DN=2", output=jitc.Output.DESCRIPTION)
        self.assertEqual([field.offset for field in described.program.structs[0].fields], [0, 4])
        self.assertEqual(described.kernel("fill").position.line, 4)

    def test_headers_objects_and_constants(self):
        user = '#include "a.h"\nkernel void k(global int *p) { *p = twice(*p); }'
        as_object = {"target": "gfx1030", "output": jitc.Output.OBJECT}
        objects = {
            "a": self.client.compile(user, headers={"a.h": "int twice(int);"}, **as_object).binary,
            "b": self.client.compile("int twice(int x) { return 2 * x; }", **as_object).binary,
        }
        linked = self.client.compile("", "gfx1030", language=jitc.Language.LINK, objects=objects)
        self.assertEqual([kernel.name for kernel in linked.program.kernels], ["k"])
        shader = "#version 450\nlayout(local_size_x_id = 3) in; void main() {}"
        result = self.client.compile(
            shader, "gfx1030", name="a.comp", language=jitc.Language.GLSL, constants={3: 48}
        )
        self.assertEqual(result.program.kernels[0].required_group_size, (48, 1, 1))

    def test_errors(self):
        with self.assertRaisesRegex(jitc.Rejected, "undeclared identifier 'N'") as raised:
            self.client.compile(SOURCE, "gfx1030")
        self.assertEqual(raised.exception.result.binary, b"")
        with self.assertRaisesRegex(jitc.Error, "gfx1") as raised:
            self.client.compile(SOURCE, "gfx1")
        self.assertEqual(pickle.loads(pickle.dumps(raised.exception)).code, jitc.ErrorCode.OPTION)
        self.assertRaises(ValueError, self.client.compile, SOURCE, "gfx1030", "-DN=1\0-DM")
        with self.assertRaises(jitc.Error) as raised:
            jitc.Client("no-socket", autostart=False)
        self.assertEqual(raised.exception.code, jitc.ErrorCode.UNAVAILABLE)
        self.client.close()
        self.assertRaises(ValueError, self.client.compile, SOURCE, "gfx1030")

    def test_layouts_are_those_of_the_header(self):
        layouts = {
            "jitc_" + "".join("_" * c.isupper() + c.lower() for c in name)[1:]: layout
            for name, layout in [
                *(
                    (name, getattr(_library, name))
                    for name in ("Options", "Input", "Constant", "Request", "BlobKey")
                ),
                *(
                    (name, metadata._layout(kind))
                    for name, kind in vars(metadata).items()
                    if hasattr(kind, "_fields")
                ),
            ]
        }
        checks = ["#include <jitc.h>"]
        for struct, layout in layouts.items():
            checks.append(f'_Static_assert(sizeof({struct}) == {ctypes.sizeof(layout)}, "");')
            for name, _ in layout._fields_:
                member, offset = (
                    name.replace("element_count", "count"),
                    getattr(layout, name).offset,
                )
                checks.append(f'_Static_assert(offsetof({struct}, {member}) == {offset}, "");')
        enums = {
            "ERROR": jitc.ErrorCode,
            "LANGUAGE": jitc.Language,
            "OUTPUT": jitc.Output,
            "MACHINE": jitc.Machine,
        }
        enums |= {
            "ARG": metadata.ArgKind,
            "SPACE": metadata.AddressSpace,
            "ACCESS": metadata.Access,
        }
        enums |= {
            "QUALIFIER": metadata.Qualifier,
            "STAGE": metadata.Stage,
            "SEVERITY": metadata.Severity,
        }
        for prefix, kind in enums.items():
            checks += [
                f'_Static_assert(JITC_{prefix}_{each.name} == {each.value}, "");' for each in kind
            ]
        self.assertGreater(len(checks), 200)
        command = ["cc", "-fsyntax-only", "-I", ROOT / "client/include", "-xc", "-"]
        subprocess.run(command, input="\n".join(checks), text=True, check=True)

    def test_blobs(self):
        with self.client.blob("k", driver="mine") as blob:
            self.assertIsNone(blob.data)
            with self.client.blob("k", driver="mine", lease=False) as other:
                self.assertIsNone(other.data)
            blob.store(b"\0one")
        self.assertEqual(self.client.blob("k", driver="mine").data, b"\0one")
        self.assertIsNone(self.client.blob("k", driver="yours", lease=False).data)
        self.client.put("k", b"", driver="mine", compile_seconds=2.5)
        found = self.client.blob("k", driver="mine")
        self.assertEqual((found.data, found.result.compile_seconds), (b"", 2.5))
        self.client.replace("k", b"three", driver="mine")
        self.assertEqual(self.client.blob("k", driver="mine", lease=False).data, b"three")
        self.client.remove("k", driver="mine")
        self.assertIsNone(self.client.blob("k", driver="mine", lease=False).data)

    def test_a_blob_follows_its_files(self):
        Path("a.h").write_text("1")
        with self.client.blob("with files") as blob:
            blob.add_file(Path("a.h"))
            blob.store(b"of 1")
        self.assertRaises(ValueError, blob.store, b"without its files")
        self.assertEqual(self.client.blob("with files").data, b"of 1")
        Path("a.h").write_text("2")
        with self.client.blob("with files") as blob:
            self.assertIsNone(blob.data)
            blob.add_file("a.h")
            Path("a.h").write_text("33")
            with self.assertRaises(jitc.Error) as raised:
                blob.store(b"of 2")
        self.assertEqual(raised.exception.code, -errno.ESTALE)

    def test_an_exception_frees_those_who_wait(self):
        found = []
        waiter = threading.Thread(target=lambda: found.append(self.client.blob("failing").data))
        with self.assertRaises(ZeroDivisionError), self.client.blob("failing") as blob:
            waiter.start()
            while not blob.is_contended:
                time.sleep(0.01)
            raise ZeroDivisionError
        waiter.join()
        self.assertEqual(found, [None])

    def test_a_wait_ends_at_its_timeout(self):
        with self.client.blob("slow"), self.assertRaises(jitc.Error) as raised:
            self.client.blob("slow", timeout=0.01)
        self.assertEqual(raised.exception.code, -errno.ETIMEDOUT)

    def interrupt(self, call, waiters):
        script = f"""
import jitc, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
client = jitc.Client()
try:
    client.{call}
except KeyboardInterrupt:
    print(client.blob("after").data)
"""
        command = [sys.executable, "-c", script]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
            wait_for_waiters(waiters)
            child.send_signal(signal.SIGINT)
            self.assertEqual(child.communicate()[0], b"None\n")

    def test_ctrl_c_interrupts_a_wait_for_a_lease(self):
        with self.client.blob("held"):
            self.interrupt("blob('held')", waiters=2)

    def test_ctrl_c_interrupts_a_compile(self):
        endless = subprocess.check_output([Path(os.environ["TOOLS"], "crowd"), "endless"])
        self.interrupt(f"compile({endless}, 'gfx1030')", waiters=1)

    def test_a_forked_child_uses_the_client_and_leaves_the_lease_alone(self):
        with self.client.blob("forked") as blob:
            child = os.fork()
            if child == 0:
                blob.close()
                self.client.put("from the child", b"x")
                os._exit(0)
            self.assertEqual(os.waitpid(child, 0)[1], 0)
            self.assertEqual([job["state"] for job in jitcctl("stats")["jobs"]], ["leased"])
        self.assertEqual(self.client.blob("from the child").data, b"x")

    def test_machine_ids_differ_by_their_parts(self):
        parts = jitc.Machine(0), jitc.Machine.LIBC, jitc.Machine.CPU, jitc.Machine.DISTRIBUTION
        self.assertEqual(len({jitc.machine_id(part) for part in parts * 2}), len(parts))


unittest.main()
