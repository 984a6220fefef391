# What the tests of `jitcctl run` share. The oracle is the same command without jitc.

# shellcheck source=tests/e2e/helpers.bash
source "$(dirname "${BASH_SOURCE[0]}")/../e2e/helpers.bash"

DROPINS=$ROOT/tests/dropins
MODULES=$JITC_BUILD/lib/jitc
CUDA=${CUDA_HOME:-/usr/local/cuda}
NVRTC=$(find -L "$CUDA/lib64" -maxdepth 1 -name 'libnvrtc.so.*' 2>/dev/null | sort | head -n 1)
export DROPINS MODULES NVRTC

# Drivers leak, and not all of them leave their memory reachable. PoCL's LLVM gives a thread
# a signal stack from malloc(), which ASan would take for its own and try to unmap.
export ASAN_OPTIONS=detect_leaks=0:use_sigaltstack=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}

# PoCL's own cache is shared by a file's tests: it saves time, and has to be harmless.
use_pocl() {
	[ -e /etc/OpenCL/vendors/pocl.icd ] || skip "PoCL is not installed"
	export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_CACHE_DIR=$BATS_FILE_TMPDIR/pocl
	export PIGLIT_CL_PLATFORM=Portable
}

use_nvrtc() {
	[ -n "$NVRTC" ] || skip "NVRTC is not installed in $CUDA"
}

# use_compiler NAME: sets LIBRARY to one of those of find-compiler.
# shellcheck disable=SC2034 # the tests read it
use_compiler() { LIBRARY=$("$DROPINS/find-compiler" "$1"); }

# A module that was built with a sanitizer loads only into programs that were.
needs_plain_modules() {
	[ -z "${SANITIZE:-}" ] || skip "the modules need a sanitizer's runtime"
}

# through "HITS MISSES PASSED" [OPTION...] COMMAND...: run it under jitc and check its summary. Its
# output goes to ./through.out, and the summary to ./through.err.
through() {
	jitcctl run --summary --wait "${@:2}" >through.out 2>through.err || { cat through.err; return 1; }
	[ "$(tally through.err)" = "$1" ] || { echo "expected $1:"; cat through.err; return 1; }
}

# tally FILE...: the hits, misses and builds passed through, summed over the summaries.
tally() {
	cat "$@" | tr -d , | awk '/^jitc: .* saved$/ { h += $2; m += $4; p += $6 } END { print h, m, p }'
}

# PoCL's log names the temporary file of whichever build filled its cache, and hiprtc's and
# NVRTC's name temporary directories.
without_temporary_names() { sed -E 's/(tempfile_|comgr-)[A-Za-z0-9]{6}/\1/g; s/(auto_pch_)[0-9]+/\1/g'; }

# same "HITS MISSES PASSED" COMMAND...: as through, and the output must be that of a plain run.
same() {
	through "$@"
	"${@:2}" >plain.out 2>plain.err || { cat plain.err; return 1; }
	diff <(without_temporary_names <plain.out) <(without_temporary_names <through.out)
}

printed() { grep -F -- "$1" through.out; }
passed_because() { grep -F -- "$1" through.err; }

# together COUNT COMMAND...: run it that often at once under jitc, into ./N.out and ./N.err.
together() {
	local i pids=()
	for ((i = 1; i <= $1; i++)); do
		jitcctl run --summary --wait -- "${@:2}" >"$i.out" 2>"$i.err" 3>&- &
		pids+=($!)
	done
	for i in "${pids[@]}"; do wait "$i"; done
}

# cold_then_warm COMMAND...: the output must be that of a plain run both times, and the second run
# must compile nothing. Calls forget, which empties the program's own caches, before each run. Sets
# BUILDS to the number of different programs.
cold_then_warm() {
	local pass hits misses passed
	forget
	"$@" >plain.out
	for pass in cold warm; do
		forget
		jitcctl run --summary --wait -- "$@" >"$pass.out" 2>"$pass.err" || { cat "$pass.err"; return 1; }
		sed -n "s/^jitc:/# $pass:/p" "$pass.err" >&3
		diff plain.out "$pass.out"
	done
	read -r _ BUILDS _ < <(tally cold.err)
	read -r hits misses passed < <(tally warm.err)
	((BUILDS > 0 && hits >= BUILDS && misses == 0 && passed == 0))
}

# nvvm_module KERNEL [FUNCTION]: prints NVVM IR for a kernel, which applies one of libdevice's.
nvvm_module() {
	cat <<-END
		target triple = "nvptx64-nvidia-cuda"
		target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
		declare double @${2:-outside}(double)
		define void @$1(double* %p) {
		  %x = load double, double* %p
		  %y = call double @${2:-outside}(double %x)
		  store double %y, double* %p
		  ret void
		}
		!nvvm.annotations = !{!0}
		!0 = !{void (double*)* @$1, !"kernel", i32 1}
		!nvvmir.version = !{!1}
		!1 = !{i32 2, i32 0}
	END
}
