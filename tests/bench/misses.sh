#!/bin/bash
# Times misses through jitcctl beside scripts/reference-compile, and compares their code.
#
# Usage: misses.sh [piglit|darktable|hashcat|large|edit|crowd]...
#
# The two take turns on each program, as whole processes. Before each miss the cache is emptied, so
# nothing of the program is stored at any level; the worker is warm. Profile and tune on every
# fourth piglit row and every second darktable row only: the others are reported apart, as a check.
set -euf -o pipefail
export LC_ALL=C

PATH=$(realpath "$(dirname "$0")/../../scripts"):$PATH
# shellcheck source=tests/bench/scratch.bash
. "$(dirname "$0")/scratch.bash"

jitcd --worker-idle 600 --log-level warning &
DAEMON=$!
trap 'kill $DAEMON; wait; rm -rf "$scratch"' EXIT
cd "$CORPUS"

rows() { cat opencl.tsv opencl-unresolved.tsv | grep "^$1"; }
forget() { jitcctl purge --all >/dev/null; }

# Both take SOURCE OPTIONS; a manifest's options are split at spaces.
ours() { jitcctl compile "$1" -x opencl --target gfx1030 --options "$2" -o "$scratch/ours" 2>/dev/null; }
# shellcheck disable=SC2086
reference() { reference-compile "$1" "$scratch/reference" $2 2>/dev/null; }

# microseconds COMMAND...
microseconds() {
	local start=${EPOCHREALTIME/./}
	"$@"
	echo $((${EPOCHREALTIME/./} - start))
}

# Prints the instructions, vector registers and scalar registers of an ELF.
measure_code() {
	{ llvm-objdump-22 -d "$1" && llvm-readelf-22 --notes "$1"; } | awk '
		/^\t[a-z]/ && $1 != "s_code_end" && $0 !~ /s_nop 0/ { instructions++ }
		/\.vgpr_count:/ { vector += $NF }
		/\.sgpr_count:/ { scalar += $NF }
		END { print instructions + 0, vector + 0, scalar + 0 }'
}

# race BEFORE: for each row of the input, print the two times and the two codes' figures. BEFORE
# SOURCE OPTIONS puts the cache in the state to be timed.
race() {
	local source options
	while IFS=$'\t' read -r _ source options; do
		{
			microseconds reference "$source" "$options"
			"$1" "$source" "$options"
			microseconds ours "$source" "$options"
			measure_code "$scratch/reference"
			measure_code "$scratch/ours"
		} | xargs
	done
}

report() {
	awk -v name="$1" '
		{ theirs += log($1); ours += log($2); for (i = 3; i <= 8; i++) sum[i] += $i }
		NR == 1 || $1 / $2 < least { least = $1 / $2 }
		END {
			printf "%-28s %5d %9.1f %9.1f %6.2fx %6.2fx %12.3f %6.3f %6.3f\n", name, NR,
				exp(theirs / NR) / 1000, exp(ours / NR) / 1000, exp((theirs - ours) / NR), least,
				sum[6] / sum[3], sum[7] / sum[4], sum[8] / sum[5]
		}'
}

# with_check NAME PERIOD REMAINDER: races the rows of the input, of which those are for tuning.
with_check() {
	race forget >"$scratch/times"
	report "$1" <"$scratch/times"
	awk "NR % $2 != $3" "$scratch/times" | report '  the rows held out'
}

# Another of hashcat's programs has been built with the same options.
after_sibling() {
	local sibling=hashcat/m00500-optimized.cl
	[ "$1" != $sibling ] || sibling=hashcat/m00000_a3-optimized.cl
	forget
	ours $sibling "$2"
}

# The program has been built, and then a statement is added to one of its kernels.
after_original() {
	forget
	ours darktable/basic.cl "$2"
}

edited_rows() {
	local options kernel
	options=$(rows darktable/basic$'\t' | cut -f3)
	for kernel in 5 25 45; do
		awk -v wanted=$kernel '
			/^(__)?kernel / { seen++ }
			{ print }
			seen == wanted && /^{/ && !done++ { print "  if(get_global_id(2) == 77) return;" }' \
			darktable/basic.cl >"$scratch/edit$kernel.cl"
		printf 'basic\t%s\t%s\n' "$scratch/edit$kernel.cl" "$options"
	done
}

# Kernels of a thousand statements of one kind, in which % stands for a number below 24.
large_rows() {
	local statement count=0
	for statement in 'v[%] += v[%] * v[%] - N;' 'v[%] = N & 7 ? v[%] * v[%] : exp(v[%]);' \
		'if (N & 1 && v[%] > N) p[i * m + N] = v[%] += p[i + N];'; do
		count=$((count + 1))
		awk -v statement="$statement" 'BEGIN {
			srand(1)
			print "kernel void k(global float *p, int m) {\nsize_t i = get_global_id(0);\nfloat v[24];"
			for (n = 0; n < 24; n++) printf "v[%d] = p[i + %d * m];\n", n, n
			for (n = 0; n < 1000; n++) {
				line = statement
				gsub(/N/, n, line)
				while (sub(/%/, int(24 * rand()), line));
				print line
			}
			for (n = 0; n < 24; n++) printf "p[i + %d * m] = v[%d];\n", n, n
			print "}"
		}' >"$scratch/large$count.cl"
		printf 'large\t%s\t-w\n' "$scratch/large$count.cl"
	done
}

# The CPU time of the daemon, its workers and the clients that have ended, in clock ticks.
cpu_ticks() {
	local pid
	for pid in $DAEMON $(pgrep -P $DAEMON); do cat "/proc/$pid/stat"; done |
		awk '{ ticks += $14 + $15 + $16 + $17 } END { print ticks }'
}

# crowd_cpu COUNT: the CPU seconds that so many processes take to build one cold program at once.
crowd_cpu() {
	local source options before clients TIMEFORMAT='%U %S'
	IFS=$'\t' read -r _ source options < <(rows darktable/basic$'\t')
	forget
	before=$(cpu_ticks)
	clients=$({ time {
		for _ in $(seq "$1"); do ours "$source" "$options" & done
		wait
	}; } 2>&1)
	echo "$clients $(($(cpu_ticks) - before))" | awk -v hz="$(getconf CLK_TCK)" '{ print $1 + $2 + $3 / hz }'
}

crowd() {
	for _ in 1 2 3; do echo "$(crowd_cpu 1) $(crowd_cpu 16)"; done | awk '
		{ one += $1 / 3; many += $2 / 3 }
		END { printf "16 processes on cold basic.cl: %.2f s of CPU, %.2fx that of one\n", many, many / one }'
}

until jitcctl targets >/dev/null 2>&1; do sleep 0.1; done
echo 'kernel void a(global int *o) { *o = get_global_id(0); } kernel void b(void) {}' >"$scratch/warm.cl"
ours "$scratch/warm.cl" ''
reference "$scratch/warm.cl" ''

printf '%-28s %5s %9s %9s %7s %7s %12s %6s %6s\n' 'Misses (geometric means)' rows 'clang ms' 'jitc ms' \
	speed least instructions VGPRs SGPRs
[ $# -gt 0 ] || set -- piglit darktable hashcat large edit crowd
for part in "$@"; do
	case $part in
	piglit)
		# The reference turns printf into nothing.
		rows piglit | grep -v printf | with_check piglit 4 3
		;;
	darktable) rows darktable | with_check darktable 2 0 ;;
	hashcat)
		rows hashcat | race forget | report hashcat
		rows hashcat | race after_sibling | report 'hashcat, after another'
		;;
	large) large_rows | race forget | report 'one very large kernel' ;;
	edit) edited_rows | race after_original | report 'basic.cl, one kernel edited' ;;
	crowd) crowd ;;
	*) echo "${0##*/}: no such part: $part" >&2 && exit 2 ;;
	esac
done
