#!/usr/bin/env bats
# Whatever changes a result must change the answer.

load helpers

setup() {
	common_setup
	printf '#include "a.h"\nkernel void k(global int *x) { *x = VALUE; }\n' >k.cl
}

@test "a nested header is edited, deleted and restored" {
	start_daemon
	echo '#include "b.h"' >a.h
	echo '#define VALUE 1' >b.h
	expect_fresh miss k.cl
	cp out.elf first.elf

	echo '#define VALUE 2' >b.h
	expect_fresh miss k.cl
	run ! cmp -s out.elf first.elf
	rm b.h
	run -1 jitcctl compile k.cl --target gfx1030
	[[ $output == *"'b.h' file not found"* ]]

	echo '#define VALUE 1' >b.h
	restart_daemon
	expect_fresh hit k.cl
	cmp out.elf first.elf
	counter_is miss_reasons.file_changed 2
}

@test "a new header shadows an old one, even in a folder that was not there" {
	start_daemon
	mkdir two
	echo '#define VALUE 2' >two/a.h
	expect_fresh miss k.cl -- -I one -I two
	cp out.elf two.elf
	mkdir one
	cache_of k.cl -- -I one -I two
	cmp out.elf two.elf

	echo '#define VALUE 1' >one/a.h
	expect_fresh miss k.cl -- -I one -I two
	run ! cmp -s out.elf two.elf
}

@test "a header that __has_include did not find appears" {
	start_daemon
	printf '#if __has_include("b.h")\n#define VALUE 1\n#else\n#define VALUE 2\n#endif\n' >a.h
	expect_fresh miss k.cl
	expect_fresh hit k.cl
	touch b.h
	expect_fresh miss k.cl
}

@test "a link to a #pragma once header becomes a copy of it" {
	start_daemon
	printf '#pragma once\n#ifdef VALUE\n#undef VALUE\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n' >once.h
	printf '#include "once.h"\n#include "again.h"\n' >a.h
	ln -s once.h again.h
	expect_fresh miss k.cl
	cp out.elf linked.elf
	cp --remove-destination once.h again.h
	expect_fresh miss k.cl
	run ! cmp -s out.elf linked.elf
}

@test "a header is rewritten 500 times with its size and time kept" {
	start_daemon
	"$TOOLS/headers" rewrite
}

@test "the same, on a file system with a coarse clock" {
	start_daemon
	"$TOOLS/headers" rewrite coarse
}

@test "a header is changed through a mapping, on a disk and on tmpfs" {
	start_daemon
	"$TOOLS/headers" mapped dirty
	jitcctl purge --all
	local memory status=0
	memory=$(mktemp -d /dev/shm/jitc-test.XXXXXX)
	env -C "$memory" "$TOOLS/headers" mapped clean || status=$?
	rm -r "$memory"
	[ $status = 0 ]
}

@test "the same on ramfs, and in overlays of a disk and of tmpfs" {
	needs_namespaces
	start_daemon
	mkdir lower upper work memory merged
	# A folder that is itself in an overlay cannot be the upper one of another.
	for mounts in 'mount -t ramfs none merged' \
		'mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work merged ||
			mount --bind upper merged' \
		'mount -t tmpfs none memory && mkdir memory/upper memory/work &&
			mount -t overlay none -o lowerdir=lower,upperdir=memory/upper,workdir=memory/work merged'; do
		unshare --mount sh -c "$mounts && cd merged && exec \"\$0\" mapped dirty" "$TOOLS/headers"
		jitcctl purge --all
	done
}

@test "a header changes during the compile, and changes back" {
	start_daemon
	"$TOOLS/headers" change-during
}

@test "relative paths start from the directory at submission" {
	start_daemon
	"$TOOLS/headers" directories
}

@test "a header's stamp is believed once it is old enough" {
	! nm -D "$TOOLS/headers" | grep -q __fxstat || skip "this glibc's stat calls cannot be wrapped"
	start_daemon
	"$TOOLS/headers" restamp
}

@test "each chip, feature, option and language is its own entry" {
	start_daemon
	printf '#ifndef N\n#define N 3\n#endif\nkernel void k(global float *x) { *x = sin(*x) / N; }\n' >v.cl
	local variants=('' '--target gfx900' '--target gfx90a:xnack+' '--target gfx90a:xnack-'
		'-- -mwavefrontsize64' '-- -O0' '-- -cl-fast-relaxed-math' '-- -cl-std=CL2.0'
		'-- -DN=5 -UN' '-- -UN -DN=5') words
	for state in miss hit; do
		for variant in "${variants[@]}"; do
			read -ra words <<<"$variant"
			expect_fresh "$state" v.cl "${words[@]}"
		done
	done
	run ! jitcctl compile v.cl --target gfx1030 --language llvm
}

@test "__TIME__ and __DATE__ are served but not stored" {
	start_daemon
	for macro in __TIME__ __DATE__ __TIMESTAMP__; do
		echo "#define VALUE ${macro}[1]" >a.h
		[ "$(cache_of k.cl)" = miss ]
		[ "$(cache_of k.cl)" = miss ]
	done
	counter_is entries 0
	counter_is miss_reasons.uncacheable 6
}

@test "a lookup that cannot be checked later is not stored, and a FIFO is not opened" {
	start_daemon
	mkfifo a.h
	run -1 jitcctl compile k.cl --target gfx1030
	rm a.h
	ln -s a.h a.h
	run -1 jitcctl compile k.cl --target gfx1030
	counter_is entries 0
}

# replace FILE COMMAND...: change FILE in place, keeping its modification time.
replace() {
	touch -r "$1" stamp
	"${@:2}"
	touch -r stamp "$1"
}

toolchain_is_not() { [ "$(jitcctl targets --json | jq -c .backends)" != "$1" ]; }

@test "a builtin library is replaced under a running daemon" {
	cp -rL "$(own_rocm)" libs
	echo 'kernel void k(global float *x) { *x = sin(*x); }' >sine.cl
	start_daemon --device-libs libs --rebuild 0
	expect_fresh miss sine.cl
	cp out.elf old.elf
	before=$(jitcctl targets --json | jq -c .backends)

	llvm-dis-22 libs/ocml.bc -o - | sed 's/@__ocml_sin_f32/@swapped/; s/@__ocml_cos_f32/@__ocml_sin_f32/; s/@swapped/@__ocml_cos_f32/' |
		llvm-as-22 -o swapped.bc
	replace libs/ocml.bc cp swapped.bc libs/ocml.bc
	wait_until toolchain_is_not "$before"
	expect_fresh miss sine.cl
	run ! cmp -s out.elf old.elf
	counter_is miss_reasons.toolchain_changed 1
}

@test "a blob can be found from the moment it is set, while the toolchain changes" {
	cp -rL "$(own_rocm)" libs
	start_daemon --device-libs libs
	in_background "$JITC_BUILD/tests/tools/blobs" new-ones
	for library in libs/oclc_isa_version_90[0246].bc; do
		before=$(jitcctl targets --json | jq -c .backends)
		rm "$library"
		wait_until toolchain_is_not "$before"
	done
	touch stop
	wait "${BACKGROUND[0]}"
}

@test "the compiler is replaced, under a running daemon and while none runs" {
	echo '#define VALUE 1' >a.h
	cp "$JITC_BUILD/libexec/jitc/jitc-worker" worker
	rebuilt() {
		local offset
		offset=$(readelf -SW worker | sed -n 's/.*\.note\.gnu\.build-id *NOTE *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
		cp worker worker.new
		printf '%s' "$1" | dd of=worker.new bs=1 seek=$((16#$offset + 16)) conv=notrunc status=none
		mv worker.new worker
	}
	start_daemon --worker worker --rebuild 0
	[ "$(cache_of k.cl)" = miss ]
	before=$(jitcctl targets --json | jq -c .backends)
	replace worker rebuilt 1111
	wait_until toolchain_is_not "$before"
	[ "$(cache_of k.cl)" = miss ]
	[ "$(cache_of k.cl)" = hit ]

	stop_daemon
	replace worker rebuilt 2222
	start_daemon --worker worker --rebuild 0
	[ "$(cache_of k.cl)" = miss ]
}

@test "after an upgrade, recent entries are hits again with no client asking" {
	cp -rL "$(own_rocm)" libs
	echo '#define VALUE 1' >a.h
	start_daemon --device-libs libs --rebuild 2
	for n in 1 2 3; do cache_of k.cl -- "-DN=$n"; done

	llvm-dis-22 libs/ocml.bc -o - | llvm-as-22 -o upgraded.bc
	mv upgraded.bc libs/ocml.bc
	wait_until counter_is compiles 5
	counter_is misses 3
	expect_fresh hit k.cl -- -DN=3
	expect_fresh hit k.cl -- -DN=2
	expect_fresh miss k.cl -- -DN=1
}
