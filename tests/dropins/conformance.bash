# What every adapter has to do. Each program has a header, ./{first,second}/n.h, that names its
# kernel. A linker has no headers, so there the file is an input, and the test does the search.

# shellcheck source=tests/dropins/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

PROBE=$TOOLS/nvrtc-probe
MOCK_HIP=$TOOLS/libamdhip64-mock.so

setup() {
	common_setup
	start_daemon
	mkdir first second
}

# use_adapter ADAPTER: "opencl", "hiprtc-link", or a name that find-compiler knows.
use_adapter() {
	ADAPTER=$1
	case $ADAPTER in
	opencl) use_pocl && LIBRARY=libOpenCL.so.1 ;;
	hiprtc-link) use_compiler hiprtc-6 && export MOCK_GPU=gfx906 ;;
	*) use_compiler "$ADAPTER" ;;
	esac
	printf '#include <n.h>\nextern "C" __global__ void NAME(int *p) { *p = 1; }\n' >"$SCRATCH/k.cu"
	printf '#include <n.h>\nkernel void NAME(global int *p) { *p = 1; }\n' >"$SCRATCH/k.cl"
}

# write_header FOLDER WORD: has the kernel called mark_WORD.
write_header() {
	local compile=(source k.cu "$SCRATCH/k.cu" compile)
	echo "#define NAME mark_$2" >"$1/n.h"
	case $ADAPTER in
	nvjitlink*) "$PROBE" library "$NVRTC" "${compile[@]}" "-I$1 -dlto" save "$1/n.h" ;;
	hiprtc-link) "$PROBE" library "$LIBRARY" "${compile[@]}" "-I$1 -fgpu-rdc --offload-arch=gfx906" save "$1/n.h" ;;
	nvvm) nvvm_module "mark_$2" >"$1/n.h" ;;
	esac >/dev/null
}

# steps [VARIANT]: sets STEPS to the probe's steps for a build. Variants differ in an option.
steps() {
	local n=${1:-0} input=first/n.h options="-Ifirst -Isecond -DVARIANT=${1:-0}"
	[ -e $input ] || input=second/n.h
	STEPS=(library "$LIBRARY")
	case $ADAPTER in
	opencl) STEPS+=(opencl "$SCRATCH/k.cl" "$options") ;;
	nvrtc*) STEPS+=(source k.cu "$SCRATCH/k.cu" compile "$options") ;;
	hiprtc-link) STEPS=(library "$MOCK_HIP" "${STEPS[@]}" link "-DVARIANT=$n" file 100 "$input" complete) ;;
	hiprtc*) STEPS+=(source k.cu "$SCRATCH/k.cu" compile "$options --offload-arch=gfx906") ;;
	nvjitlink*) STEPS+=(link "-arch=sm_80 -lto -maxrregcount=$((32 + n))" file 3 "$input" complete) ;;
	nvvm) STEPS+=(program module "$input" compile "-maxreg=$((32 + n))") ;;
	esac
}

marks() { cat "$@" | grep -x 'mark_[a-z]*' | sort | uniq -c | xargs; }

# builds "HITS MISSES PASSED" WORD
builds() {
	steps
	through "$1" "$PROBE" "${STEPS[@]}"
	[ "$(marks through.out)" = "1 mark_$2" ]
}

follows_headers() {
	write_header second apple
	builds "0 1 0" apple
	mv through.out cold.out
	builds "1 0 0" apple
	diff cold.out through.out

	write_header second berry
	builds "0 1 0" berry
	write_header first cherry
	builds "0 1 0" cherry
	rm first/n.h
	builds "1 0 0" berry

	# What a compiler makes of a missing file differs; no result of the cache may stand in for it.
	mv second/n.h kept.h
	steps
	jitcctl run --summary --wait -- "$PROBE" "${STEPS[@]}" >missing.out 2>missing.err
	[ "$(tally missing.err)" = "0 0 1" ]
	diff <("$PROBE" "${STEPS[@]}" | without_temporary_names) <(without_temporary_names <missing.out)
	grep -E '^(compile|build|file|module): [^0]' missing.out
	mv kept.h second/n.h
}

tells_directories_apart() {
	mkdir -p other/{first,second} twin/{first,second}
	cp second/n.h twin/second
	(cd other && write_header second damson && builds "0 1 0" damson && builds "1 0 0" damson)
	(cd twin && builds "1 0 0" berry)
	builds "1 0 0" berry
}

serves_threads_and_children() {
	local all=() n
	for n in 1 1 2 2; do
		steps $n
		# ROCm 5's hiprtc has data races of its own, so it gets one thread.
		if [ "$ADAPTER" = hiprtc-5 ]; then all+=("${STEPS[@]}"); else all+=(thread "${STEPS[@]}" end); fi
	done
	steps 3
	all+=(fork "${STEPS[@]}")
	through "2 3 0" "$PROBE" "${all[@]}"
	[ "$(marks through.out)" = "5 mark_berry" ]
	through "5 0 0" "$PROBE" "${all[@]}"
	[ "$(marks through.out)" = "5 mark_berry" ]
}

compiles_once_for_eight() {
	steps 4
	local parent=("${STEPS[@]}")
	steps 7
	together 8 "$PROBE" "${parent[@]}" fork "${STEPS[@]}"
	[ "$(tally ./?.err)" = "14 2 0" ]
	[ "$(marks ./?.out)" = "16 mark_berry" ]
	[ "$(md5sum ./?.out | cut -d ' ' -f 1 | uniq | wc -l)" = 1 ]
}

outlives_the_daemon() {
	# A short build may fall between two ticks of the clock, so another is tried then.
	local n
	for n in {10..29}; do
		steps "$n"
		jitcctl run --summary --wait -- "$PROBE" interrupt \
			"jitcctl stats --json | jq -e '.jobs != []' >/dev/null && kill -KILL $DAEMON_PID && touch killed" \
			"${STEPS[@]}" >orphan.out
		[ ! -e killed ] || break
	done
	[ -e killed ]
	[ "$(marks orphan.out)" = "1 mark_grape" ]
	wait "$DAEMON_PID" || true
	start_daemon
	through "0 1 0" "$PROBE" "${STEPS[@]}"
	through "1 0 0" "$PROBE" "${STEPS[@]}"
}

# The other adapter is NVRTC, or OpenCL beside NVRTC itself. Each has a header of its own.
builds_beside_another() {
	local other=(library "$NVRTC" source k.cu k.cu compile -Ithird)
	if [[ $ADAPTER == nvrtc* ]]; then
		use_pocl
		other=(library libOpenCL.so.1 opencl k.cl -Ithird)
	fi
	steps 6
	local both=("$PROBE" thread "${other[@]}" end "${STEPS[@]}")
	mkdir third
	echo '#define NAME mark_elder' >third/n.h
	through "0 2 0" "${both[@]}"
	echo '#define NAME mark_fig' >third/n.h
	through "1 1 0" "${both[@]}"
	write_header second grape
	through "1 1 0" "${both[@]}"
	through "2 0 0" "${both[@]}"
	[ "$(marks through.out)" = "1 mark_fig 1 mark_grape" ]
}

# conforms ADAPTER
conforms() {
	use_nvrtc
	use_adapter "$1"
	follows_headers
	tells_directories_apart
	serves_threads_and_children
	compiles_once_for_eight
	builds_beside_another
	outlives_the_daemon
}
