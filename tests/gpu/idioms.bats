#!/usr/bin/env bats
# CUDA as people write it, from jitc and from NVRTC, on an NVIDIA GPU.

load ../dropins/helpers
load gpu

IDIOMS=$BATS_TEST_DIRNAME/idioms

setup() { common_setup && needs_nvidia && start_daemon; }

# same_as_nvrtc OPTION...: every idiom gives NVRTC's result. A wrong lock would never end.
same_as_nvrtc() {
	use_nvrtc
	local source failed=0
	for source in "$IDIOMS"/*.cu; do
		timeout 120 "$TOOLS/compare-with-nvrtc" "$NVRTC" "$TARGET" "$source" -w \
			"-I$IDIOMS" "-I$CUDA/include" "-I$CUDA/include/cccl" "$@" >>results || failed=1
	done
	grep -v '^same ' results || true
	[ $failed = 0 ]
	[ "$(grep -c '^same ' results)" = "$(cat "$IDIOMS"/*.cu | grep -c '^IDIOM(')" ]
	echo "# $(wc -l <results) kernels" >&3
}

@test "idioms give NVRTC's results" { same_as_nvrtc; }

@test "idioms give NVRTC's results with fast math" { same_as_nvrtc --use_fast_math; }

@test "idioms give NVRTC's results after libcu++" {
	same_as_nvrtc --pre-include=cuda/std/type_traits
}
