#!/usr/bin/env bats
# The OpenCL layer, on PoCL.

load ../dropins/helpers

setup() {
	common_setup
	use_pocl
	start_daemon
	PROBE=$TOOLS/opencl-probe
	# shellcheck disable=SC2016 # the probe's shell expands it
	WAIT='[ -z "$JITC_GROUP" ] || jitcctl wait'
	mkdir one two
	echo '#include "b.h"' >two/a.h
	echo '#define VALUE 1' >two/b.h
	printf '#include "a.h"\nkernel void k(global int *p) { p[get_global_id(0)] = VALUE; }\n' >included.cl
	cat >k.cl <<-'END'
		#warning a warning
		kernel __attribute__((reqd_work_group_size(2, 1, 1))) void z(constant float4 *restrict f, local int *l) {}
		kernel void k(global int *p) { p[get_global_id(0)] = N + get_global_id(0); }
	END
}

disguised() {
	export DISGUISE=$1
	# shellcheck disable=SC2034 # the test uses it
	BELOW=(env "OPENCL_LAYERS=$TOOLS/libdisguise.so:$MODULES/libjitc-dropins.so")
}

copy_driver() {
	local library
	library=$(realpath "$(ldconfig -p | awk '/libpocl.so.2 / { print $NF }')")
	mkdir -p lib/copy
	ln -s /usr/share share
	ln -s "${library%/*}/pocl" lib/copy
	cp "$library" lib/copy/libpocl.so.2
	export OCL_ICD_VENDORS=$PWD/lib/copy/libpocl.so.2
}

# Prints a command that gives the copy another build ID.
change_driver() {
	local id
	id=$(readelf -n "$OCL_ICD_VENDORS" | awk '/Build ID/ { print $3 }')
	printf '%q ' perl -0777 -pi -e "\$id = pack 'H*', '$id'; s/\\Q\$id/reverse \$id/e" "$OCL_ICD_VENDORS"
}

@test "a hit answers every query, callback and second build as the driver does" {
	steps=(callbacks source k.cl describe build '-DN=5 -cl-kernel-arg-info' describe build-wrongly '' describe
		build -no-such-option describe build -DN=7 launch build -DN=8 release)
	same "0 2 1" "$PROBE" "${steps[@]}"
	same "1 1 1" "$PROBE" "${steps[@]}"
	printed 'results: 7 8 9 10'
	printed 'a warning'

	POCL_CACHE_DIR=$SCRATCH/empty through "1 0 0" "$PROBE" source k.cl build -DN=7 reload build '' launch
	printed 'results: 7 8 9 10'
	[ "$(counter hits)" = 2 ]
}

@test "a loader that knows no layers is served too, and shares their entries" {
	steps=(callbacks source k.cl build -DN=7 describe launch release)
	same "0 1 0" env -u OPENCL_LAYERS "$PROBE" "${steps[@]}"
	same "1 0 0" env -u OPENCL_LAYERS "$PROBE" "${steps[@]}"
	same "1 0 0" env -u LD_PRELOAD "$PROBE" "${steps[@]}"
}

@test "a second loader is named in the summary, and a single one is not" {
	needs_plain_modules
	cp "$(ldd "$PROBE" | awk '/libOpenCL/ { print $3 }')" second.so
	for way in -uNOTHING -uOPENCL_LAYERS -uLD_PRELOAD; do
		same "0 0 0" env "$way" "$PROBE" loader ./second.so
		passed_because '1 loaded but not reached: opencl: the process has a second ICD loader'
		through "0 0 0" env "$way" "$PROBE"
		run ! passed_because 'not reached'
	done
}

@test "a hit is taken back if the driver has to do its build or its link after all" {
	echo 'kernel void k(global int *p) { *p = N; }' >plain.cl
	through "0 3 0" "$PROBE" source k.cl build -DN=7 source plain.cl compile -DN=7 link ''
	through "0 1 1" "$PROBE" source k.cl build -DN=7 build -no-such-option
	passed_because '1 found but not used: a call needed the real program'
	through "1 1 0" "$PROBE" source plain.cl compile -DN=7 link '' build ''
	passed_because '1 found but not used: a call needed the real program'
	counter_is hits 1
	# The daemon has counted the build that failed as a miss too.
	counter_is misses 6
}

@test "the random constant that PyOpenCL appends is not in the key, and is in the source" {
	for name in 1 2; do
		{ cat k.cl && printf '\n\n__constant int pyopencl_defeat_cache_%032d = 0;' "$name"; } >"$name.cl"
	done
	through "1 1 0" "$PROBE" source 1.cl build -DN=7 shell "$WAIT" source 2.cl build -DN=7 describe launch
	printed '02 = 0;'
	printed 'results: 7 8 9 10'
}

@test "a build that fails is the driver's, and stats says why it was passed through" {
	same "0 0 2" "$PROBE" source k.cl build '' describe callbacks build '' describe
	printed 'build: -11'
	jitcctl stats | grep 'the build failed'
}

@test "an edited, deleted, restored or shadowed header is noticed" {
	steps=(source included.cl build '-I one -I two' launch)
	through "0 1 0" "$PROBE" "${steps[@]}"
	echo '#define VALUE 2' >two/b.h
	through "0 1 0" "$PROBE" "${steps[@]}"
	printed 'results: 2 2 2 2'
	rm two/b.h
	through "0 0 1" "$PROBE" "${steps[@]}"
	printed 'build: -11'
	echo '#define VALUE 1' >two/b.h
	through "1 0 0" "$PROBE" "${steps[@]}"
	printed 'results: 1 1 1 1'
	echo '#define VALUE 2' >one/a.h
	through "0 1 0" "$PROBE" "${steps[@]}"
	printed 'results: 2 2 2 2'
}

@test "a header that changes between the build and the store does not label the old code" {
	through "0 1 0" "$PROBE" source included.cl build '-I two' shell 'echo "#define VALUE 2" >two/b.h'
	through "0 1 0" "$PROBE" source included.cl build '-I two' launch
	printed 'results: 2 2 2 2'
}

@test "the driver's variables are in the key, and the place of its cache is not" {
	POCL_EXTRA_BUILD_FLAGS=-DN=7 through "0 1 0" "$PROBE" source k.cl build ''
	POCL_EXTRA_BUILD_FLAGS=-DN=5 through "0 1 0" "$PROBE" source k.cl build ''
	POCL_EXTRA_BUILD_FLAGS=-DN=7 POCL_CACHE_DIR=$SCRATCH/other through "1 0 0" "$PROBE" source k.cl build '' launch
	printed 'results: 7 8 9 10'
}

@test "another build of the driver's library is another key" {
	through "0 1 0" "$PROBE" source k.cl build -DN=7
	copy_driver
	through "1 0 0" "$PROBE" source k.cl build -DN=7
	eval "$(change_driver)"
	through "0 1 0" "$PROBE" source k.cl build -DN=7
}

@test "compiles, libraries and links are cached, with their headers" {
	printf '#include "n.h"\nint f(void) { return N; }\n' >f.cl
	echo 'int f(void); kernel void k(global int *p) { p[get_global_id(0)] = f(); }' >main.cl
	steps=(callbacks source main.cl compile '' describe header n.h n.h source f.cl compile ''
		link -create-library describe link '' describe launch release)
	echo '#define N 3' >n.h
	same "0 4 0" "$PROBE" "${steps[@]}"
	same "4 0 0" "$PROBE" "${steps[@]}"
	echo '#define N 4' >n.h
	through "1 3 0" "$PROBE" "${steps[@]}"
	printed 'results: 4 4 4 4'
}

@test "an object whose binary was taken can be compiled again, linked and built, also without PoCL's cache" {
	echo 'kernel void k(global int *p) { *p = N; }' >plain.cl
	steps=(source plain.cl compile -DN=7 link '' launch source plain.cl compile -DN=5 compile -DN=6 describe build -DN=8 launch)
	POCL_KERNEL_CACHE=0 same "0 5 0" "$PROBE" "${steps[@]}"
	[ "$(printed results | xargs)" = 'results: 7 0 0 0 results: 8 0 0 0' ]
	counter_is entries 5
}

@test "a program for two devices is cached, and one built for some of them is passed through" {
	export POCL_DEVICES='pthread basic'
	steps=(source k.cl build -DN=7 shell "$WAIT" describe build-first -DN=5 build -DN=7 describe build-first -DN=5 launch)
	same "0 2 2" "$PROBE" "${steps[@]}"
	same "0 2 2" "$PROBE" "${steps[@]}"
	passed_because '2 found but not used: a call needed the real program'
	printed 'results: 5 6 7 8'
}

@test "the time and .incbin are never stored" {
	echo '#define VALUE __TIME__[7]' >two/b.h
	through "0 0 1" "$PROBE" source included.cl build '-I two'
	passed_because 'the date or the time'
	POCL_EXTRA_BUILD_FLAGS='-DN=__DATE__[4]' through "0 0 1" "$PROBE" source k.cl compile ''
	echo '__asm__(".incbin \"k.cl\"");' >incbin.cl
	through "0 0 1" "$PROBE" source incbin.cl compile ''
	passed_because 'assembly reads a file'
}

@test "the compiler's own reading of the clock decides whether the time was used" {
	printf '#define J(a, b, c, d) a##b##c##d\n#define VALUE J(_, _TI, M, E__)[7]\n' >two/b.h
	through "0 0 1" "$PROBE" source included.cl build '-I two'
	passed_because 'the date or the time'
	printf '#define UNUSED __TIME__\n#define VALUE 1\n' >two/b.h
	through "0 1 0" "$PROBE" source included.cl build '-I two'
	through "1 0 0" "$PROBE" source included.cl build '-I two'
}

@test "only debug options keep the working directory in the key" {
	steps=("$PROBE" source "$PWD/k.cl" compile '-DN=7 -cl-uniform-work-group-size' source "$PWD/k.cl" compile '-DN=7 -g')
	through "0 2 0" "${steps[@]}"
	through "2 0 0" "${steps[@]}"
	cd one
	through "1 1 0" "${steps[@]}"
}

@test "PoCL's cache is ignored in its default places too" {
	unset POCL_CACHE_DIR XDG_CACHE_HOME
	HOME=$PWD/one through "0 1 0" "$PROBE" source k.cl compile -DN=7
	XDG_CACHE_HOME=$PWD/two through "1 1 0" "$PROBE" source k.cl compile -DN=7 source k.cl compile -DN=5
	HOME=$PWD/three through "2 0 0" "$PROBE" source k.cl compile -DN=7 source k.cl compile -DN=5
}

@test "a driver whose lookups cannot be seen has only programs without includes cached" {
	disguised thread
	through "0 1 1" "${BELOW[@]}" "$PROBE" source included.cl build '-I two' source k.cl build -DN=7
	through "1 0 1" "${BELOW[@]}" "$PROBE" source included.cl build '-I two' source k.cl build -DN=7
	passed_because 'cannot be observed'
}

@test "a driver that builds a program with kernels again gets the source, not the old binary" {
	disguised lenient
	through "0 1 0" "${BELOW[@]}" "$PROBE" source k.cl build -DN=7
	through "1 0 0" "${BELOW[@]}" "$PROBE" source k.cl build -DN=7 launch build -DN=5 launch
	printed 'results: 5 6 7 8'
}

@test "a binary that the driver refuses, a lost daemon and JITC_DISABLE each cost a build" {
	through "0 1 0" "$PROBE" source k.cl build -DN=7
	disguised picky
	through "0 1 0" "${BELOW[@]}" "$PROBE" source k.cl build -DN=7 launch
	passed_because '1 found but not used: the driver refuses the stored binary'
	jitcctl stats --json | holds '.hits == 0 and .misses == 2 and .miss_reasons.removed == 1'
	printed 'results: 7 8 9 10'
	JITC_DISABLE=1 same "0 0 1" "$PROBE" source k.cl build -DN=7 launch

	through "1 0 1" "$PROBE" source k.cl build -DN=7 shell "kill -STOP $DAEMON_PID; kill -KILL $DAEMON_PID" \
		source k.cl build -DN=5 launch
	kill_daemon || DAEMON_PID=
	printed 'results: 5 6 7 8'
}

@test "a binary that the driver refuses is replaced by the build that finds it" {
	disguised rocm-5
	export PIGLIT_CL_PLATFORM=AMD
	steps=("${BELOW[@]}" "$PROBE" source k.cl build -DN=7)
	DISGUISE_SPOILS=1 through "0 1 0" "${steps[@]}"
	through "0 1 0" "${steps[@]}"
	passed_because '1 found but not used: the driver refuses the stored binary'
	through "1 0 0" "${steps[@]}"
}

@test "the binary is taken after the build: at a release, a second build, a wait or the exit" {
	stored='jitcctl stats --json | jq .entries'
	# An idle helper might never run on a busy machine.
	for step in release "build-wrongly -DN=1"; do
		# shellcheck disable=SC2086 # a step has several words
		through "0 1 0" "$PROBE" source k.cl build "-DN=${#step}" $step shell "until pgrep -f '^$MODULES/.* rebuild' || [ \$($stored) = 1 ]; do sleep 0.02; done"
		jitcctl purge --all
	done
	through "1 1 0" "$PROBE" source k.cl build -DN=7 shell "$stored; $WAIT" source k.cl build -DN=7 shell "$stored"
	[ "$(grep -x '[0-9]' through.out | xargs)" = "0 1" ]
	through "0 1 0" "$PROBE" source k.cl build -DN=5 release quit
	counter_is entries 2
}

@test "the broken binary that PoCL gives once its cache is removed is not stored" {
	export POCL_CACHE_DIR=$SCRATCH/doomed
	through "0 1 0" "$PROBE" source k.cl build -DN=7 launch shell "rm -r $POCL_CACHE_DIR"
	passed_because 'no usable binary'
	counter_is entries 0
	through "0 1 0" "$PROBE" source k.cl build -DN=7 launch
	printed 'results: 7 8 9 10'
}

@test "a kernel that crashes the driver and is never launched does the program no harm" {
	cat >>k.cl <<-'END'
		int fib(int n) { return n < 2 ? get_global_id(0) : fib(n - 1) + fib(n - 2); }
		kernel void other(global int *p) { *p = fib(*p); }
	END
	same "0 2 0" "$PROBE" source k.cl build -DN=5 release source k.cl build -DN=7 launch
	printed 'results: 7 8 9 10'
	passed_because 'no usable binary'
	jitcctl stats | grep 'no usable binary'
}

@test "a driver that stalls on the binary is given up on" {
	export POCL_CACHE_DIR=$SCRATCH/stuck
	# shellcheck disable=SC2016 # the probe's shell expands it
	through "0 1 0" timeout 60 "$PROBE" source k.cl build -DN=7 launch \
		shell 'file=$(find "$POCL_CACHE_DIR" -name program.bc) && rm "$file" && mkfifo "$file"'
	passed_because 'the driver stalls'
	counter_is entries 0
}

@test "taking a binary is unseen by a program that watches or ignores its children" {
	export POCL_CACHE_DIR=$SCRATCH/cold
	same "0 2 0" "$PROBE" watch-children source k.cl build -DN=5 release source k.cl build -DN=6
	printed 'children: 0 signals, 0 forks, wait -1'
	same "0 1 0" "$PROBE" ignore-children source k.cl build -DN=7
	counter_is entries 3
}

@test "threads that build, launch and release at once have every program stored" {
	export POCL_CACHE_DIR=$SCRATCH/cold
	through "0 12 0" "$PROBE" threads k.cl
	through "12 0 0" "$PROBE" threads k.cl
}

@test "a build is stored however its process ends" {
	through "0 1 0" "$PROBE" source k.cl build -DN=7 launch exit-from-thread
	through "0 1 0" "$PROBE" source k.cl build -DN=6 quit
	# shellcheck disable=SC2016 # the probe's shell expands it
	run -137 jitcctl run --wait -- "$PROBE" source k.cl build -DN=5 shell 'kill -KILL $PPID'
	through "3 0 0" "$PROBE" source k.cl build -DN=7 source k.cl build -DN=6 source k.cl build -DN=5
	counter_is misses 3
}

# Sets WORKER to the process that takes a binary for this test.
find_worker() {
	for WORKER in $(pgrep -f "^$MODULES/jitc-opencl-helper rebuild"); do
		[ "$(readlink "/proc/$(ps -o ppid= -p "$WORKER" | xargs)/cwd")" != "$PWD" ] || return 0
	done
	return 1
}
is_idle() { chrt -p "$1" | grep -q SCHED_IDLE; }

is_leased() { jitcctl stats --json | jq -e '.jobs != []' >/dev/null; }

stop_idle_worker() {
	wait_until find_worker
	wait_until is_idle "$WORKER"
	kill -STOP "$WORKER"
	counter_is entries 0
	wait_until is_leased
}

# Does a first run of STEPS, and stops the process that then takes its binary at idle priority.
starve_helper() {
	export JITC_GROUP=$BATS_ROOT_PID/ POCL_CACHE_DIR=$SCRATCH/cold
	STEPS=("$PROBE" source k.cl build -DN=7 launch)
	jitcctl run --summary -- "${STEPS[@]}" 2>&1 7>&1 | cat >first.out
	grep 'being stored in the background' first.out
	stop_idle_worker
}

@test "a starved helper holds up neither a first run, nor its pipes, nor a wait" {
	printf 'kernel void k%d(global int *p) { *p = N; }\n' {1..5} >>k.cl
	starve_helper
	jitcctl wait
	wait_until has_exited "$WORKER"
	through "1 0 0" "${STEPS[@]}"
}

@test "a second run that starts while the helper works gets its binary, and stats counts one miss" {
	printf 'kernel void k%d(global int *p) { *p = N; }\n' {1..5} >>k.cl
	starve_helper
	through "1 0 0" "${STEPS[@]}"
	printed 'results: 7 8 9 10'
	jitcctl stats --json | holds '.hits == 1 and .misses == 1 and .jobs == []'
}

@test "a helper whose binary takes far longer than the build gives way, and goes back to idle priority" {
	printf 'kernel void k%d(global int *p) { *p = N; }\n' {1..500} >>k.cl
	starve_helper
	# The second run's own helper finds the working directory gone, and so ends at once.
	(cd one && jitcctl run --summary -- "$PROBE" source ../k.cl build -DN=7 launch shell 'rmdir ../one') >second.out 2>&1
	[ "$(tally second.out)" = "0 1 0" ]
	grep 'results: 7 8 9 10' second.out
	wait_until find_worker
	wait_until is_idle "$WORKER"
	kill -KILL "$WORKER"
	jitcctl wait
}

@test "a process does not wait for its own helper" {
	export POCL_CACHE_DIR=$SCRATCH/cold
	printf 'kernel void k%d(global int *p) { *p = N; }\n' {1..5} >>k.cl
	in_background through "0 2 0" "$PROBE" source k.cl build -DN=7 release \
		shell 'until [ -e starved ]; do sleep 0.02; done' source k.cl build -DN=7
	stop_idle_worker
	touch starved
	wait $!
}

@test "a hit has the code of the first run's launches, and tells the time that its build took" {
	POCL_CACHE_DIR=$SCRATCH/cold through "0 1 0" "$PROBE" timed source k.cl build -DN=7 launch
	jitcctl list --json | holds --argjson build "$(awk '$2 == "build" { print $3 }' through.out)" \
		"[.. | .compile_us? | numbers] | length == 1 and .[0] > 0 and .[0] <= \$build"
	POCL_CACHE_DIR=$SCRATCH/empty through "1 0 0" "$PROBE" source k.cl build -DN=7
	[ "$(find empty -name k.so | wc -l)" = 2 ]
}

@test "the helper stores nothing if the driver has been replaced since the build" {
	copy_driver
	through "0 1 0" "$PROBE" source k.cl build -DN=7 shell "$(change_driver)"
	passed_because 'does not get the same driver'
	counter_is entries 0
}

@test "the helper uses the program's own copy of a library that the driver needs" {
	cp "$(ldconfig -p | awk '$1 ~ /^libhwloc.so.[0-9]+$/ { print $NF; exit }')" own.so
	objcopy -R .note.gnu.build-id own.so
	through "0 1 0" env "LD_PRELOAD=$PWD/own.so" "$PROBE" source k.cl build -DN=7
	through "1 0 0" env "LD_PRELOAD=$PWD/own.so" "$PROBE" source k.cl build -DN=7
	through "0 1 0" "$PROBE" source k.cl build -DN=7
}

@test "a container's builds are stored with --wait, and a program that adopts orphans gets no helper" {
	needs_namespaces
	contained=(unshare --pid --fork --mount-proc)
	through "0 1 0" "${contained[@]}" "$PROBE" watch-children source k.cl build -DN=7
	passed_because 'use jitcctl run --wait'
	printed 'children: 0 signals, 0 forks, wait -1'
	"${contained[@]}" jitcctl run --wait -- "$PROBE" source k.cl build -DN=7
	counter_is entries 1
}

@test "a linked program or library can be built, cold and warm, as the driver allows" {
	# With a builtin in it, PoCL itself would crash at the launch.
	echo 'kernel void k(global int *p) { *p = N; }' >plain.cl
	steps=(callbacks source plain.cl compile -DN=7 link -create-library link '' build-wrongly '' build -DQ describe
		context compile '' describe launch build '' release)
	same "0 3 0" "$PROBE" "${steps[@]}"
	same "2 1 0" "$PROBE" "${steps[@]}"
	printed 'results: 7 0 0 0'
	same "1 1 0" "$PROBE" source plain.cl compile -DN=7 link -create-library build '' describe launch
	same "3 0 0" "$PROBE" source plain.cl compile -DN=7 link -create-library link '' launch build '' describe
}

@test "a source that may use __FILE__ is served only with the same place for PoCL's cache" {
	echo '#define VALUE sizeof(__FILE__)' >two/b.h
	steps=(source k.cl build '-DN=sizeof(__FILE__)' launch source included.cl build '-I two' launch)
	POCL_CACHE_DIR=$SCRATCH/short same "0 2 0" "$PROBE" "${steps[@]}"
	POCL_CACHE_DIR=$SCRATCH/much-longer same "0 2 0" "$PROBE" "${steps[@]}"
	POCL_CACHE_DIR=$SCRATCH/much-longer same "2 0 0" "$PROBE" "${steps[@]}"
}

@test "a rejected source is compiled once, and a hit adds no reference to the context" {
	steps=(callbacks source k.cl build -DN=7 context build '-DN=(' describe context
		source k.cl compile '-DN=(' describe shell "$WAIT" source k.cl build -DN=7 context release context)
	for tally in "1 1 2" "2 0 2"; do
		same "$tally" "$PROBE" "${steps[@]}"
		[ "$(grep -c 'error.* generated' through.err)" = 2 ]
	done
}

@test "a lease does not outlive its build" {
	through "0 2 0" "$PROBE" source k.cl build -DN=7 shell "timeout 60 $PROBE source k.cl build -DN=7"
	printed 'shell: 0'
}

@test "eight cold processes build each program once" {
	export POCL_CACHE_DIR=$SCRATCH/cold
	together 8 "$PROBE" source k.cl build -DN=7 source included.cl build '-I two' launch
	[ "$(tally ./?.err)" = "14 2 0" ]
	[ "$(cat ./?.out | grep -c 'results: 1 1 1 1')" = 8 ]
}

@test "--compiler=jitc hands ROCm a code object, and leaves what fails to the driver" {
	disguised rocm
	export PIGLIT_CL_PLATFORM=AMD
	through "0 1 0" --compiler=jitc "${BELOW[@]}" "$PROBE" source k.cl build -DN=7 launch
	llvm-readelf-22 --notes given.bin | grep -F 'amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-'
	passed_because "the driver refuses jitc's code"
	printed 'results: 7 8 9 10'
	jitcctl run --compiler=jitc "${BELOW[@]}" "$PROBE" source k.cl build -DN=7
	jitcctl stats --json | holds '.targets["gfx90a:sramecc+:xnack-"] | .hits == 0 and ([.unused[]] == [1])'

	PIGLIT_CL_PLATFORM=Portable through "0 1 0" --compiler=jitc "$PROBE" source k.cl build -DN=7
	passed_because 'jitc makes no code for this driver'
}

@test "--compiler=jitc leaves a build to ROCm if a variable gives that options" {
	disguised rocm
	export PIGLIT_CL_PLATFORM=AMD
	for name in AMD_OCL_BUILD_OPTIONS{,_APPEND}; do
		through "0 1 0" --compiler=jitc "${BELOW[@]}" "$name=-DN=5" "$PROBE" source k.cl build -DN=7
		passed_because "a variable gives options to the driver's compiler"
		[ ! -e given.bin ]
	done
}

@test "on ROCm 5.6 to 6.0 a hit keeps the uniform groups of OpenCL 1.x, and adds none elsewhere" {
	disguised rocm-5
	export PIGLIT_CL_PLATFORM=AMD
	echo 'kernel void k(global int *p) { *p = 1; }' >size.cl
	steps=("${BELOW[@]}" "$PROBE" items 1000 source size.cl build '' launch describe source size.cl build -cl-std=CL3.0 launch)
	for tally in "0 2 0" "2 0 0"; do
		through "$tally" "${steps[@]}"
		[ "$(printed 'global size' | xargs)" = 'global size 1000, uniform 1 global size 1000, uniform 0' ]
		run ! printed -cl-uniform
	done

	export DISGUISE_VERSION='3513.0 (HSA1.1,LC)'
	through "0 2 0" "${steps[@]}"
	through "2 0 0" "${steps[@]}"
	run ! printed 'uniform 1'
}

@test "a sample of piglit gives the same results cold and warm" {
	needs_plain_modules
	sample='cl-api-(.*-program(-info|-build-info)?$|get-kernel-arg)|build/fail/inc|/get-global-id'
	"$DROPINS/piglit-results" "$sample" >plain
	grep -c 'pass$' plain
	for pass in cold warm; do
		jitcctl run --summary --wait -- "$DROPINS/piglit-results" "$sample" >"$pass" 2>"$pass.err"
		diff plain "$pass"
	done
	read -r hits misses _ < <(tally warm.err)
	taken_back=$(awk '/needed the real program$/ { n = $2 } END { print n + 0 }' warm.err)
	((hits > 10 && misses == taken_back))
}
