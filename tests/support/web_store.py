#!/usr/bin/env python3
"""A web server that takes PUT, with the quirks that real ones have. It prints its port, and then a
line for each request.

Usage: web_store.py [QUIRK...]

    ignores-conditions, refuses-conditions    what it does with If-Match and If-None-Match
    weak-etags, undated                       what it says of an object
    clock=SECONDS                             how far its clock is ahead
    region=NAME                               as S3, it redirects a request signed for another

These files in its working directory change what it does next:

    faults    a line for each request to fail: a pattern for "METHOD PATH", then a status and any
              Retry-After, or "lose" to act on the request and close the connection
    keys      the only access keys that it takes, one on a line
"""

import hashlib
import re
import sys
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

QUIRKS = dict(word.partition("=")[::2] for word in sys.argv[1:])
LOCK = threading.Lock()
OBJECTS = {}


def date():
    return formatdate(time.time() + int(QUIRKS.get("clock", 0)), usegmt=True)


def lines_of(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def take_fault(request):
    faults = lines_of("faults")
    for line in faults:
        pattern, *fault = line.split()
        if re.search(pattern, request):
            faults.remove(line)
            Path("faults").write_text("".join(f"{other}\n" for other in faults))
            return fault
    return []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def get(self):
        if self.path not in OBJECTS:
            return 404, {}, b""
        body, etag, written = OBJECTS[self.path]
        return 200, {"ETag": etag} | ({} if "undated" in QUIRKS else {"Last-Modified": written}), body

    def put(self, body):
        old, wanted = OBJECTS.get(self.path), self.headers["If-Match"]
        if (wanted or "If-None-Match" in self.headers) and "ignores-conditions" not in QUIRKS:
            if "refuses-conditions" in QUIRKS:
                return 501, {}, b""
            if (not old or wanted != old[1] or wanted.startswith("W/")) if wanted else old:
                return 412, {}, b""
        weak = "W/" if "weak-etags" in QUIRKS else ""
        OBJECTS[self.path] = body, f'{weak}"{hashlib.sha256(body).hexdigest()}"', date()
        return 200, {}, b""

    def answer(self, body, fault, key, region):
        if fault and fault[0] != "lose":
            return int(fault[0]), dict(zip(["Retry-After"], fault[1:])), b""
        if region != QUIRKS.get("region", region):
            return 301, {"x-amz-bucket-region": QUIRKS["region"]}, b""
        if lines_of("keys") and key not in lines_of("keys"):
            token = self.headers["x-amz-security-token"]
            return 400, {}, f"<Error><Code>ExpiredToken</Code><Token>{token}</Token></Error>".encode()
        return self.get() if self.command == "GET" else self.put(body)

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        scope = re.search(r"Credential=([^/]*)/\d+/([^/]*)/", self.headers.get("Authorization", ""))
        key, region = scope.groups() if scope else ("-", "-")
        with LOCK:
            fault = take_fault(f"{self.command} {self.path}")
            status, headers, body = self.answer(body, fault, key, region)
            print(self.command, self.path, status, key, region, int(time.monotonic() * 1000), flush=True)
        self.close_connection = fault == ["lose"]
        if not self.close_connection:
            self.send_response_only(status)
            for name, value in (headers | {"Date": date(), "Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_PUT = do_GET


Handler.disable_nagle_algorithm = True
ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print("port", server.server_port, flush=True)
server.serve_forever()
