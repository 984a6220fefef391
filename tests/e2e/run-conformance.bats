#!/usr/bin/env bats
# The adapters whose compilers are quick and need no download. tests/full has the others.

load ../dropins/conformance

@test "NVRTC conforms" { conforms nvrtc; }
@test "nvJitLink conforms" { conforms nvjitlink; }
@test "OpenCL conforms" { conforms opencl; }
