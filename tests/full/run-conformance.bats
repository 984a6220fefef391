#!/usr/bin/env bats
# The adapters that tests/e2e leaves out.

load ../dropins/conformance

@test "libnvvm conforms" { conforms nvvm; }
@test "hiprtc of ROCm 5 conforms" { conforms hiprtc-5; }
@test "hiprtc of ROCm 6 conforms" { conforms hiprtc-6; }
@test "hiprtc's linker conforms" { conforms hiprtc-link; }
