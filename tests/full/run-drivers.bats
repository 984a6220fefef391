#!/usr/bin/env bats
# The OpenCL layer on other drivers than Debian's PoCL, and in runs that take much time or memory.

load ../dropins/helpers

setup() {
	common_setup
	needs_plain_modules
	use_pocl
	start_daemon
	PROBE=$TOOLS/opencl-probe
	export POCL_CACHE_DIR=$SCRATCH/pocl
	echo '#define N 3' >n.h
	printf '#include "n.h"\nkernel void k(global int *p) { p[get_global_id(0)] = N; }\n' >k.cl
	printf '#include "n.h"\nint f(void) { return N; }\n' >f.cl
	echo 'int f(void); kernel void k(global int *p) { p[get_global_id(0)] = f(); }' >main.cl
}

# use_driver PACKAGE PLATFORM
use_driver() {
	OCL_ICD_VENDORS=$("$ROOT/scripts/fetch-opencl-driver" "$1" "$CORPUS/${1%%[=>]*}")
	[ -n "$OCL_ICD_VENDORS" ] || skip "needs micromamba to install the driver"
	export PIGLIT_CL_PLATFORM=$2
}

# builds_and_links_are_cached STEP...: the steps compile f.cl.
builds_and_links_are_cached() {
	local steps=(source k.cl build "-I $PWD" describe launch
		source main.cl compile '' "$@" link '' describe launch)
	same "0 4 0" "$PROBE" "${steps[@]}"
	POCL_CACHE_DIR=$SCRATCH/empty same "4 0 0" "$PROBE" "${steps[@]}"
	[ "$(printed results | xargs)" = 'results: 3 3 3 3 results: 3 3 3 3' ]
	echo '#define N 4' >n.h
	through "1 3 0" "$PROBE" "${steps[@]}"
	[ "$(printed results | xargs)" = 'results: 4 4 4 4 results: 4 4 4 4' ]
}

@test "PoCL 7 has its builds, compiles and links cached" {
	use_driver 'pocl>=7' Portable
	builds_and_links_are_cached header n.h n.h source f.cl compile ''
}

@test "Intel's runtime has its builds, compiles and links cached" {
	use_driver intel-opencl-rt Intel
	# For an argument that does not exist, a binary gives another error than its source.
	without_temporary_names() { sed -E 's/^(clGetKernelArgInfo .*): -(19|30) $/\1: error/'; }
	builds_and_links_are_cached source f.cl compile "-I $PWD"
}

@test "Intel's extensions find a program's variable after a hit" {
	use_driver intel-opencl-rt Intel
	echo 'global int kept = 41; kernel void k(global int *p) { if (!get_global_id(0)) *p = ++kept; }' >kept.cl
	for tally in "0 1 0" "1 0 0"; do
		same "$tally" "$PROBE" source kept.cl build -cl-std=CL2.0 launch variable kept
		printed 'variable: 4 bytes, 42, event 1'
	done
}

# The memory of the probe, of any copy of it, and of the helpers, in MiB.
memory_in_use() {
	pgrep -f "^($PROBE|$MODULES/)" | sed 's|.*|/proc/&/smaps_rollup|' | xargs -r cat 2>/dev/null |
		awk '$1 == "Pss:" { sum += $2 } END { print int(sum / 1024) }'
}

@test "a job that writes a buffer of 1,000 MiB while it releases a program stays under 1,600 MiB" {
	printf 'kernel void k%d(global int *p) { *p = N; }\n' {1..50} >>k.cl
	in_background through "0 1 0" "$PROBE" source k.cl build "-I $PWD" scribble 1000 release shell 'jitcctl wait'
	local job=$! peak=0 now
	while is_running "$job"; do
		now=$(memory_in_use)
		peak=$((now > peak ? now : peak))
		sleep 0.1
	done
	wait "$job"
	echo "# peak: $peak MiB" >&3
	((peak > 1000 && peak < 1600))
	counter_is entries 1
}

@test "under valgrind a cold build prints nothing of jitc's, and is stored" {
	checked=(valgrind --tool=none "$PROBE" source k.cl build "-I $PWD")
	through "0 1 0" "${checked[@]}"
	[ "$(grep -c '^jitc' through.err)" = 1 ]
	[ "$(grep '^==' through.err | cut -d = -f 3 | sort -u | wc -l)" = 1 ]
	counter_is entries 1

	through "1 0 0" valgrind -q --undef-value-errors=no "${checked[@]:2}"
	run ! grep -F libjitc through.err
}
