#!/usr/bin/env bats
# Shaders that need a current shaderc and SPIRV-Tools, whose programs are the oracle. A build with
# current libraries, such as the tarball's, has to take them all. Any other may say that it is too old.

load ../e2e/helpers
load ../shaders/shaders

CURRENT=$CORPUS/shaderc/bin

setup_file() {
	"$ROOT/scripts/fetch-conda" "$CORPUS/shaderc" shaderc spirv-tools spirv-headers glslang
}

setup() {
	common_setup
	start_daemon
	printf '#version 450\nvoid main() {}\n' >empty.comp
	IS_CURRENT=yes
	jitcctl compile empty.comp --target spirv -- --target-env=vulkan1.4 &>/dev/null || IS_CURRENT=
}

# reflects FILE: the module comes back as it is, with all the bindings and constants that it declares.
# Prints "reflected" or "too old".
reflects() {
	local declared json=$BASHPID.json
	if ! jitcctl compile "$1" --target spirv --json -o "$BASHPID.spv" >"$json"; then
		[ -z "$IS_CURRENT" ] && holds '.log | test("validator.* is too old")' <"$json" && echo "too old"
		return
	fi
	declared=$("$CURRENT/spirv-dis" --raw-id --no-indent "$1" | awk '
		$1 == "OpDecorate" && $3 == "Binding" { bindings = bindings "," $4 }
		$1 == "OpDecorate" && $3 == "SpecId" { constants = constants "," $4 }
		END { printf "[[%s], [%s]]", substr(bindings, 2), substr(constants, 2) }')
	# shellcheck disable=SC2016 # the variable is jq's
	cmp "$1" "$BASHPID.spv" && holds --argjson declared "$declared" '($declared | map(sort)) ==
		([[.kernels[0].bindings[] | select(.kind != "push_constant").binding], [.constants[].id]] | map(sort))' \
		<"$json" && echo reflected
}

reflect_all() {
	local file
	for file; do
		"$CURRENT/spirv-val" --target-env vulkan1.4 --scalar-block-layout "$file" &>/dev/null || continue
		reflects "$file" || echo "FAILED: $file"
	done
}

@test "llama.cpp's modules are validated and reflected (LLAMA_EVERY=1 takes them all)" {
	local files
	needs_llama_shaders
	mapfile -t files < <(printf '%s\n' "$LLAMA_SHADERS"/*.spv | awk -v every="${LLAMA_EVERY:-24}" 'NR % every == 0')
	reflect_all "${files[@]}" >results
	echo "# of ${#files[@]} modules: $(sort results | uniq -c | xargs)" >&3
	grep -q reflected results
	run -1 grep FAILED results
}

# newer NAME EXTENSION... <<< TEXT: a compute shader. It compiles to the current glslc's bytes, and
# that module is reflected.
newer() {
	{
		echo '#version 460'
		printf '#extension GL_%s : require\n' "${@:2}"
		cat
	} >"$1.comp"
	"$CURRENT/glslc" --target-env=vulkan1.4 "$1.comp" -o "$1.spv"
	reflects "$1.spv"
	[ -n "$IS_CURRENT" ] || return 0
	jitcctl compile "$1.comp" --target spirv --json -o ours.spv -- --target-env=vulkan1.4 >"$1.json"
	cmp ours.spv "$1.spv"
}

@test "Vulkan 1.4 and its extensions compile to SPIR-V, or the libraries are said to be too old" {
	newer rotate KHR_shader_subgroup_rotate EXT_expect_assume EXT_maximal_reconvergence <<-'END'
		layout(binding = 0) buffer Data { uint data[]; };
		void main() [[maximally_reconverges]] { data[0] = subgroupRotate(expectEXT(data[1], 2u), 1u); }
	END
	newer matrix KHR_cooperative_matrix KHR_memory_scope_semantics <<-'END'
		layout(local_size_x = 32) in;
		layout(binding = 2) buffer Data { float data[]; };
		#define MATRIX coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
		void main() {
			MATRIX sums[2] = { MATRIX(1.0), MATRIX(2.0) };
			sums[1][sums[0].length() - 1] = data[0];
			coopMatStore(sums[1], data, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
		}
	END
	newer floats EXT_bfloat16 EXT_float_e4m3 EXT_float_e5m2 <<-'END'
		layout(binding = 0) buffer Data { bf16vec2 pair; floate4m3_t small; floate5m2_t wide; };
		layout(constant_id = 1) const bfloat16_t ONE = bfloat16_t(1.0);
		void main() { pair.x = ONE; small = floate4m3_t(float(wide)); }
	END
	newer replicas EXT_spec_constant_composites <<-'END'
		#pragma use_replicated_composites
		layout(constant_id = 1) const int N = 2;
		const ivec3 ALL = ivec3(N);
		shared int scratch[ALL.y];
		layout(binding = 0) buffer Data { ivec3 data; };
		void main() { data = ALL + scratch[0]; }
	END
	newer offsets EXT_texture_offset_non_const <<-'END'
		layout(binding = 0) uniform sampler2D picture;
		layout(binding = 1) buffer Data { vec4 texel; ivec2 offset; };
		void main() { texel = textureLodOffset(picture, vec2(0), 0, offset); }
	END

	if [ -n "$IS_CURRENT" ]; then
		holds '[.structs[0].fields[].type] == ["bf16vec2", "floate4m3_t", "floate5m2_t"]' <floats.json
	else
		run -2 jitcctl compile empty.comp --target spirv -- --target-env=vulkan1.4
		[[ $output == *"too old"* ]]
	fi
}

@test "a buffer behind an untyped pointer is reflected" {
	"$CURRENT/spirv-as" --target-env vulkan1.3 -o untyped.spv - <<-'END'
		OpCapability Shader OpCapability UntypedPointersKHR OpExtension "SPV_KHR_untyped_pointers"
		OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" %data
		OpExecutionMode %main LocalSize 1 1 1
		OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
		OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 3
		%void = OpTypeVoid %Main = OpTypeFunction %void %uint = OpTypeInt 32 0 %one = OpConstant %uint 1
		%Data = OpTypeStruct %uint %Pointer = OpTypeUntypedPointerKHR StorageBuffer
		%data = OpUntypedVariableKHR %Pointer StorageBuffer %Data
		%main = OpFunction %void None %Main %entry = OpLabel OpStore %data %one OpReturn OpFunctionEnd
	END
	reflects untyped.spv
}

@test "a current glslang's debug information is accepted by any build" {
	cat >debug.comp <<-'END'
		#version 460
		#extension GL_EXT_buffer_reference : require
		layout(buffer_reference) buffer Node;
		layout(buffer_reference) buffer Node { Node next; int value; };
		layout(binding = 0) buffer Data { Node first; };
		void main() { first.next.value = 1; }
	END
	"$CURRENT/glslang" --quiet -V --target-env vulkan1.3 -gVS debug.comp -o debug.spv
	"$CURRENT/spirv-dis" debug.spv | grep -q OpExtInstWithForwardRefsKHR
	[ "$(reflects debug.spv)" = reflected ]
	jitcctl compile debug.spv --target gfx1030 -o debug.elf
}

@test "the launcher serves the current compilers, in a second checkout too" {
	PATH=$CURRENT:$PATH bats --filter 'second checkout|their paths|odd paths' "$ROOT/tests/e2e/exec.bats"
}
