#!/usr/bin/env bats
# The aarch64 build under qemu-user, with Debian 12's C library. It has no worker, so this machine's
# compiles for it. qemu has no robust futexes, without which the daemon offers no shared memory.
load ../e2e/ctl

ARM=$JITC_BUILD/dist/wheel-aarch64
SYSTEM=$ARM/system
UNITS=(store bundle proto job scheduler lease_quota ini)

setup_file() {
	local criterion
	read -ra criterion < <(sed -n 's/^test  *debian //p' "$ROOT/packages-portable.txt" | xargs)
	"$ROOT/scripts/fetch-debian" "$SYSTEM" aarch64 libc6 libgcc-s1 "${criterion[@]}"
	local build
	build=$(realpath --relative-to="$ROOT" "$ARM")
	make -j"$(nproc)" -C "$ROOT" BUILD="$build" COMPILER=no CPPFLAGS="-idirafter $SYSTEM/usr/include" \
		CRITERION_LIBS="$SYSTEM/usr/lib/aarch64-linux-gnu/libcriterion.so -Wl,--allow-shlib-undefined" \
		"${UNITS[@]/#/$build/tests/unit/}" "$build"/tests/tools/{blobs,api,crowd,silence,wire,soak} >"$BATS_FILE_TMPDIR/log" 2>&1 ||
		fail "$(tail -n 40 "$BATS_FILE_TMPDIR/log")"
	ln -sf "$JITC_BUILD/libexec/jitc/jitc-worker" "$ARM/libexec/jitc"
	mkdir -p "$BATS_FILE_TMPDIR/etc/qemu-binfmt"
	ln -s "$SYSTEM" "$BATS_FILE_TMPDIR/etc/qemu-binfmt/aarch64"
}

setup() { :; }
teardown() { :; }

# emulated COMMAND...: the handler of Arm's programs is registered in a namespace, for it alone.
# A daemon that starts on demand has no variable to tell qemu where the libraries are.
emulated() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --user --map-root-user --mount sh -ec 'mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
		cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
		mount -t overlay -o "lowerdir=$0:/etc" none /etc
		exec "$@"' "$BATS_FILE_TMPDIR/etc" "$@"
}

# The tests tagged "native" need shared memory, other uids, a stack limit or a library that cc builds.
passes() {
	JITC_BUILD=$ARM TOOLS='' emulated "$BATS_ROOT/bin/bats" --print-output-on-failure --filter-tags '!native' "$@"
}

@test "the programs are for aarch64" {
	readelf -h "$ARM/bin/jitcd" | grep AArch64
	[ "$(emulated "$ARM/bin/jitcctl" --version)" = "$(jitcctl --version)" ]
}

@test "the unit tests of the store and the daemon" {
	for unit in "${UNITS[@]}"; do emulated "$ARM/tests/unit/$unit"; done
}

@test "blobs and leases" {
	passes --filter 'blob|lease' "$ROOT/tests/e2e/library.bats"
}

@test "the store's faults" {
	passes "$ROOT/tests/e2e/storage.bats"
}

@test "the daemon's settings and life cycle" {
	passes "$ROOT"/tests/e2e/{config,life-cycle}.bats
}
