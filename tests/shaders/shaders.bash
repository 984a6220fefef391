# The differential tests, which run on the host and on a GPU alike. Each function takes settings for
# compare-shader, such as "cuda".

SHADERS=$ROOT/tests/shaders
LLAMA_SHADERS=${LLAMA_SHADERS:-$JITC_BUILD/llama-shaders}

# each COMMAND...: run it with the words of each line of standard input, and name those that fail.
each() {
	local words failed=0 count=0
	while read -ra words; do
		count=$((count + 1))
		"$@" "${words[@]}" </dev/null || { echo "FAILED: ${words[*]}" && failed=1; }
	done
	((count > 0 && !failed))
}

compare_instruction_families() {
	local file
	spirv-as "$SHADERS/compute/rare.spvasm" -o rare.spv
	{
		for file in "$SHADERS"/compute/*.{comp,hlsl}; do
			cp "$file" . && echo "${file##*/} $*"
		done
		echo "control_flow.comp option=-O $*"
		echo "subgroup_arithmetic.comp option=-O $*"
		echo "subgroup_arithmetic.comp option=-O0 $*"
		echo "rare.spv $(sed -n 's/^; test://p' "$SHADERS/compute/rare.spvasm" | xargs) $*"
	} >cases
	each "$TOOLS/compare-shader" <cases
}

piglit_test() { find "$CORPUS/piglit" -name "$(basename "$1" .comp).shader_test"; }

# What a shader needs beyond seeded data.
manifest_settings() {
	local expected
	case $1 in
	*/derivatives-*) # lavapipe lacks the extension, so the values are piglit's.
		expected=$(awk '/^probe/ { printf "%s%s", $NF, ++n == 8 ? " expect:derivatives_y=" : n < 16 ? "," : "" }' \
			"$(piglit_test "$1")")
		echo "alone set:value=10,20,30,40,50,60,70,80 expect:derivatives_x=$expected"
		;;
	*/cs-image-*) echo "groups=2,2 set:in_image=0,1,0,0,0,0,0,0,2,9 set:in_image_2=9,11" ;;
	*/glsl-idiv-*) echo "groups=25 set:in_val=-65,65,-17 set:expected_pos=-4,4,-1 set:expected_neg=4,-4,1" ;;
	*/glsl-mul-*) echo "set:val=10,10,10,10,11" ;;
	esac
}

compare_glsl_manifest() {
	local file stage
	while read -r _ file stage; do
		[ "$stage" = comp ] || continue
		cp "$CORPUS/$file" . && echo "${file##*/} $(manifest_settings "$file") $*"
	done <"$CORPUS/glsl.tsv" >cases
	each "$TOOLS/compare-shader" <cases
}

# A line for each case of a piglit test, or for the last one: its uniforms and the colour it expects.
piglit_cases() {
	awk -v all="$2" '
	function values(from, to, text) { for (text = $from; from < to;) text = text "," $++from; return text }
	/^\[test\]/ { in_test = 1 }
	in_test && $1 == "uniform" && $3 != "tex" { settings = settings " set:" $3 "=" values(4, NF) }
	$1 == "probe" { last = settings " expect:tex=" values(5, NF); settings = ""; if (all) print last }
	END { if (!all) print last }' "$1"
}

# compare_relaxed_manifest all|some: these shaders need rules that only glslang's own command has.
compare_relaxed_manifest() {
	local all file
	all=$([ "$1" = all ] && echo 1 || echo 0)
	while read -r _ file _; do
		glslangValidator --quiet -V -R --amb --aml "$CORPUS/$file" -o "${file##*/}.spv"
		piglit_cases "$(piglit_test "$file")" "$all" | sed "s|^|${file##*/}.spv ${*:2}|"
	done < <(awk -v all="$all" 'all || NR % 6 == 0' "$CORPUS/glsl-relaxed.tsv") >cases
	each "$TOOLS/compare-shader" <cases
}

needs_llama_shaders() {
	"$ROOT/scripts/fetch-shaders" "$LLAMA_SHADERS" || skip "llama.cpp's shaders cannot be fetched with npm"
}

# The push constants are sizes and strides, in the order of llama.cpp's sources.
compare_llama_shaders() {
	needs_llama_shaders
	cp "$LLAMA_SHADERS"/{matmul_f32_f32_fp32,soft_max_f32,dequant_q4_0,mul_mat_vec_q4_0_q8_1_f32_subgroup}.spv .
	each "$TOOLS/compare-shader" <<-END
		matmul_f32_f32_fp32.spv $* constant:0=128 groups=2,1 elements=4096 tolerance=1e-4 push=70,50,40,40,40,70,2800,2000,3500,0,1,40,1,1,1,1
		soft_max_f32.spv $* constant:0=64 groups=6 elements=2048 tolerance=1e-6 push=300,6,300,6,1,1,1,300,1800,1800,2.5,0,1,1,1,6,0
		dequant_q4_0.spv $* groups=2 elements=8192 tolerance=1e-3 push=1,8192,8192,8192,8192
		mul_mat_vec_q4_0_q8_1_f32_subgroup.spv $* constant:0=32 constant:1=2 groups=8 tolerance=1e-3 push=512,512,512,16,8192,512,16,0,0,1,1,1,1
	END
}

# draw VERTEX FRAGMENT [cuda]: the example's picture is the Vulkan driver's, within rounding.
draw() {
	"$JITC_BUILD/examples/triangle" "$ROOT/$1" "$ROOT/$2" picture.png "${@:3}" &&
		"$TOOLS/compare-picture" "$ROOT/$1" "$ROOT/$2" picture.png "${@:3}"
}
