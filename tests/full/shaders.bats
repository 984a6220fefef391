#!/usr/bin/env bats
# Shaders and SPIR-V that others wrote, in bulk.

load ../e2e/helpers
load ../shaders/shaders

setup() {
	common_setup
	start_daemon
}

# llama_compiles TARGET [OPTION...]: at least 98% of the shaders that spirv-val accepts.
llama_compiles() {
	local file
	needs_llama_shaders
	for file in "$LLAMA_SHADERS"/*.spv; do
		! spirv-val --target-env vulkan1.3 --scalar-block-layout "$file" &>/dev/null || echo "$file"
	done | awk -v every="${LLAMA_EVERY:-8}" 'NR % every == 0' >valid
	# shellcheck disable=SC2016 # for the inner shell
	xargs -d '\n' -P "$(nproc)" -I {} sh -c 'jitcctl compile "$0" --target "$@" >/dev/null || echo "$0"' {} "$@" \
		<valid >failed
	echo "# $(wc -l <failed) of $(wc -l <valid) fail for $1" >&3
	(($(wc -l <valid) > 0 && 50 * $(wc -l <failed) <= $(wc -l <valid)))
}

@test "every case of the relaxed GLSL manifest gives what lavapipe and piglit give" {
	compare_relaxed_manifest all
}

@test "llama.cpp's matrix products, softmax and dequantization give what lavapipe gives" {
	compare_llama_shaders
}

@test "llama.cpp's shaders compile for gfx1030 (LLAMA_EVERY=1 takes them all)" {
	llama_compiles gfx1030
}

@test "llama.cpp's shaders compile for sm_90" {
	echo 'kernel void k() {}' >k.cl
	if jitcctl compile k.cl --target sm_90; then
		llama_compiles sm_90
	else
		llama_compiles sm_90 --emit assembly
	fi
}

@test "piglit's tests pass as SPIR-V at 95% of their rate from source (PIGLIT_EVERY=1 takes them all)" {
	local from_source as_spirv every=${PIGLIT_EVERY:-3}
	"$TOOLS/run-piglit" --every "$every" "$CORPUS" >source.log
	"$TOOLS/run-piglit" --every "$every" --filter "$SHADERS/opencl-to-spirv" "$CORPUS" | tee spirv.log
	read -r from_source _ < <(tail -n 1 source.log)
	read -r as_spirv _ < <(tail -n 1 spirv.log)
	echo "# $as_spirv cases pass as SPIR-V, and $from_source from source" >&3
	((from_source > 0 && 100 * as_spirv >= 95 * from_source))
}

@test "a kernel prints the same from SPIR-V as from source" {
	local file
	"$SHADERS/opencl-to-spirv" "$SHADERS/kernels/assorted.cl" assorted.spv
	for file in "$SHADERS/kernels/assorted.cl" assorted.spv; do
		jitcctl launch "$file" --kernel assorted --global 4 --arg zeros:5 --arg local:4 --quiet --save "arg0=${file##*.}.bin" \
			--arg int:5,0x01020304,7,0,0x3f800000,0x40000000,0x40a00000,0 >"${file##*.}.txt"
	done
	grep -q 'hello 5 6 2' cl.txt
	cmp cl.txt spv.txt
	cmp cl.bin spv.bin
	jitcctl compile assorted.spv --target gfx1030
}
