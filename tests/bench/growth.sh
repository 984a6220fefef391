#!/bin/bash
# Times generated work at a size N and at ten times that size. A ratio well above 10 means that
# something grows faster than its work; one below it, that fixed costs still count.
#
# Usage: growth.sh [length|kernels|headers|options|entries|clients|layer|nvrtc]...
#
# A figure is the CPU time of the client, the daemon and its workers together. A miss is one sample,
# with an empty cache and a warm worker, and includes storing the result. With many headers it
# varies severalfold on a busy machine. SCALE=3 makes every N three times as large.
set -euo pipefail
export LC_ALL=C

# shellcheck source=tests/bench/scratch.bash
. "$(dirname "$0")/scratch.bash"
export PATH=$JITC_BUILD/tests/tools:$JITC_BUILD/tests/bench:$PATH
export POCL_CACHE_DIR=$scratch/pocl PIGLIT_CL_PLATFORM=Portable CUDA_CACHE_DISABLE=1
CUDA=${CUDA_HOME:-/usr/local/cuda}
HITS=3

jitcd --workers 1 --worker-idle 600 --log-level warning &
DAEMON=$!
trap 'kill $DAEMON; wait; rm -rf "$scratch"' EXIT

# Each of these takes a size, and writes a program in the current folder: ./main, in the C that
# OpenCL and CUDA share, and its build options in ./options.

# Code that the kernel uses, in functions of the same length.
make_length() {
	awk -v n="$1" 'BEGIN {
		for (i = 0; i < n; i++) {
			if (i % 10 == 0) printf "FUNCTION int f%d(int x) {\n", i / 10
			printf "  x = x * %d + (x >> %d);\n", 2 * i + 3, i % 31 + 1
			if (i % 10 == 9) print "  return x;\n}"
		}
		print "KERNEL k(GLOBAL int *p) {\n  int x = *p;"
		for (i = 0; i < n / 10; i++) printf "  x = f%d(x);\n", i
		print "  *p = x;\n}"
	}' >>main
}

make_kernels() {
	seq "$1" | sed 's/.*/KERNEL k&(GLOBAL int *p) { p[get_global_id(0)] += &; }/' >>main
}

make_headers() {
	mkdir include
	seq "$1" | awk '{ file = "include/" $1 ".h"; print "enum { h" $1 " };" >file; close(file) }'
	seq "$1" | sed 's/.*/#include "&.h"/' >>main
	echo "KERNEL k(GLOBAL int *p) { *p = h$1; }" >>main
	echo -Iinclude >options
}

make_defines() {
	echo "KERNEL k(GLOBAL int *p) { *p = D$1; }" >>main
	seq -s ' ' -f -DD%.0f=1 "$1" >options
}

# Ten headers, all in the last directory.
make_directories() {
	make_headers 10
	seq -f d%.0f "$1" | xargs mkdir
	echo "$(seq -s ' ' -f -Id%.0f "$1") -Iinclude" >options
}

# A manifest of small programs.
make_entries() {
	make_kernels 1
	mv main main.cl
	seq -f $'main.cl\t-DN=%.0f' "$1" >manifest
}

make_clients() {
	make_length 100
	seq "$1" >clients
}

# generate INPUT SIZE: enters a folder with that input.
generate() {
	local folder=$scratch/$1-$2
	[ ! -d "$folder" ] || { cd "$folder" && return; }
	mkdir "$folder"
	cd "$folder"
	touch options
	cat >main <<-'END'
		#ifdef __CUDACC__
		#define KERNEL extern "C" __global__ void
		#define FUNCTION static __device__
		#define GLOBAL
		#else
		#define KERNEL kernel void
		#define FUNCTION static
		#define GLOBAL global
		#endif
	END
	"make_$1" "$2"
}

# The ways to build ./main.

# shellcheck disable=SC2046
compile() { jitcctl compile main -x opencl -o result --target "$@" -- $(<options); }
crowd() { xargs -a clients -P 0 -I @ jitcctl compile main -x opencl --target gfx1030 -o /dev/null; }
warm() { jitcctl warm manifest --target host; }
through_layer() {
	rm -rf "$POCL_CACHE_DIR"
	jitcctl run --wait -- opencl-probe source main build "$(<options)" | grep '^build: 0'
}
through_nvrtc() {
	jitcctl run -- nvrtc-probe library "$1" source main.cu main compile "-arch=sm_90 $(<options)" |
		grep '^compile: 0'
}

# The daemon answers "stats" once all that it has compiled is stored.
service_us() {
	jitcctl stats >/dev/null
	# shellcheck disable=SC2046
	cpu-time $DAEMON $(pgrep -P $DAEMON)
}

# cpu_ms ROUNDS COMMAND...: the mean of one round.
cpu_ms() {
	local before client round TIMEFORMAT='%3U %3S'
	before=$(service_us)
	client=$({ time for ((round = 0; round < $1; round++)); do
		"${@:2}" >"$scratch/output" 2>&1 || exit
	done; } 2>&1) || { echo "${*:2} failed in $PWD:" && cat "$scratch/output" && exit 1; } >&2
	echo "$client $(($(service_us) - before))" |
		awk -v rounds="$1" '{ print (($1 + $2) * 1000 + $3 / 1000) / rounds }'
}

forget() { jitcctl purge --all >/dev/null; }

# note ROW ROUNDS COMMAND...
note() {
	local ms
	ms=$(cpu_ms "${@:2}")
	printf '%s\t%s\n' "$1" "$ms" >>"$scratch/times"
}

miss_and_hit() {
	forget
	note miss 1 "$@"
	note hit $HITS "$@"
}

administer() {
	miss_and_hit warm
	note list $HITS jitcctl list
	note stats $HITS jitcctl stats
	note verify $HITS jitcctl verify
	note export 1 jitcctl export bundle
	note purge 1 jitcctl purge --all
	note import 1 jitcctl import bundle
}

# grow TITLE INPUT N COMMAND...: prints a line for each row that COMMAND notes.
grow() {
	local n=$(($3 * ${SCALE:-1})) size
	rm -f "$scratch/times"
	for size in $n $((10 * n)); do
		generate "$2" "$size"
		"${@:4}"
	done
	awk -F '\t' -v title="$1" -v n=$n '$1 in small {
			printf "%-40s %6d %9.1f %9.1f %6.1fx\n", title ", " $1, n, small[$1], $2, $2 / small[$1]
		}
		{ small[$1] = $2 }' "$scratch/times"
}

# warm_up COMMAND...: has the compiler load its libraries.
warm_up() {
	generate length 10
	"$@" >/dev/null
}

kernels() {
	for target in gfx1030 host sm_90; do
		warm_up compile $target || { echo "skipped: nothing compiles for $target"; continue; }
		grow "kernels, $target" kernels 50 miss_and_hit compile $target
	done
	grow 'kernels, optimized IR' kernels 50 miss_and_hit compile gfx1030 --emit optimized-ir
}

# drop_in NAME COMMAND...
drop_in() {
	warm_up "${@:2}"
	grow "$1: lines" length 200 miss_and_hit "${@:2}"
	grow "$1: headers" headers 200 miss_and_hit "${@:2}"
}

layer() {
	opencl-probe || { echo "skipped: PoCL is not installed"; return; }
	drop_in 'OpenCL layer' through_layer
}

nvrtc() {
	local libraries=("$CUDA"/lib64/libnvrtc.so.*)
	[ -e "${libraries[0]}" ] || { echo "skipped: NVRTC is not installed"; return; }
	drop_in 'NVRTC drop-in' through_nvrtc "${libraries[0]}"
}

until jitcctl targets >/dev/null 2>&1; do sleep 0.1; done
warm_up compile gfx1030
warm_up compile host

printf '%-40s %6s %9s %9s %7s\n' 'Growth (ms of CPU)' N 'at N' 'at 10 N' ratio
[ $# -gt 0 ] || set -- length kernels headers options entries clients layer nvrtc
for part in "$@"; do
	case $part in
	length) grow lines length 200 miss_and_hit compile gfx1030 ;;
	headers) grow headers headers 200 miss_and_hit compile gfx1030 ;;
	options)
		grow '-D options' defines 200 miss_and_hit compile gfx1030
		grow '-I directories' directories 50 miss_and_hit compile gfx1030
		;;
	entries) grow entries entries 50 administer ;;
	clients) grow 'clients at once' clients 20 miss_and_hit crowd ;;
	kernels | layer | nvrtc) $part ;;
	*) echo "${0##*/}: no such part: $part" >&2 && exit 2 ;;
	esac
done
