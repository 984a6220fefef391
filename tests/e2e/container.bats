#!/usr/bin/env bats
# An ordinary container: a user with no name, a read-only root, no systemd, jitcctl as process 1.
# shellcheck disable=SC2016 # scripts for other shells
load helpers

setup() {
	common_setup
	needs_namespaces
	mkdir -p image/volume
	cp -a "$JITC_BUILD"/{bin,lib,libexec} "$TOOLS/blobs" image
	chmod -R a+rX image
	chmod 777 image/volume
}

# container [VARIABLE=VALUE...] COMMAND...: only /dev/shm and /mnt/volume can be written, and the
# folders in $SCRATCH_MOUNTS.
container() {
	exec unshare --mount --pid --net --fork --kill-child --mount-proc sh -ec '
		mount --bind image /mnt; mount --bind /mnt/volume /mnt/volume; cd /mnt/volume
		for folder in /tmp /var/tmp /run; do mount -t tmpfs -o ro none $folder; done
		for folder in /dev/shm $SCRATCH_MOUNTS; do mount -t tmpfs -o size=64m none $folder; done
		mount -o remount,bind,ro /; mount -o remount,bind,ro /mnt
		exec setpriv --reuid 4321 --regid 4321 --clear-groups \
			env -i PATH=/mnt/bin:/usr/bin ASAN_OPTIONS=detect_leaks=0 "$@"' sh "$@"
}

@test "entries are stored wherever something can be written, whatever HOME is" {
	local script='../blobs steps miss make=one && ../blobs steps get=one && jitcctl doctor && jitcctl stats --json'
	for home in NOTHING= HOME=/ HOME=/nonexistent; do
		run -0 container "$home" sh -c "jitcctl doctor >/dev/null; $script"
		holds '.entries == 1 and (.cache_directory | startswith("/dev/shm/jitc-4321-"))' <<<"{${output#*\{}"
	done
	SCRATCH_MOUNTS=/tmp run -0 container HOME=/ jitcctl doctor
	[[ $output == *"at /tmp/jitc-4321/socket"*"/.cache/jitc cannot be made, so /tmp/jitc-4321-"* ]]
}

@test "a store that stands in memory leaves most of it to the program" {
	run -0 container sh -ec '
		jitcctl doctor >/dev/null
		for n in 1 2 3 4 5 6 7 8; do ../blobs steps driver=$n large=$n; done
		jitcctl stats --json
		head -c 40M /dev/zero >/dev/shm/tensor'
	holds '.entries >= 1' <<<"$output"
}

@test "as process 1, jitcctl lets the daemon finish, so that the next container has its entries" {
	[ -z "${SANITIZE:-}" ] || skip "the modules need a sanitizer's runtime"
	run -0 container JITC_CACHE_DIR=/mnt/volume/cache jitcctl run -- ../blobs steps make=one
	run -0 container JITC_CACHE_DIR=/mnt/volume/cache jitcctl run --summary -- ../blobs steps get=one
	[[ $output == "jitc: 1 hit,"* ]]
	run -0 container JITC_CACHE_DIR=/mnt/volume/cache jitcctl stats --json
	holds '.entries == 1 and .hits == 1 and .misses == 1' <<<"$output"
}

@test "as process 1, jitcctl passes on the status and signals, and the program gets no stray child" {
	[ -z "${SANITIZE:-}" ] || skip "the modules need a sanitizer's runtime"
	run -7 container jitcctl run -- sh -c '! pgrep --parent $$ jitcd && exit 7'

	in_background container jitcctl run -- sh -c 'touch started; exec sleep 600'
	local launcher=$! status=0
	wait_until [ -e image/volume/started ]
	kill -TERM "$(pgrep --parent "$launcher")"
	wait "$launcher" || status=$?
	[ "$status" = 143 ]
}

@test "an installation without a worker is healthy, and a compile says what to install" {
	rm -f image/libexec/jitc/jitc-worker
	run -0 container jitcctl doctor
	[[ $output == *note*"no compiler"*jitc-compiler* ]]
	echo 'kernel void k(void) {}' >image/volume/k.cl
	run -3 container jitcctl compile k.cl --target gfx1030
	[[ $output == *"install the Debian package jitc-compiler"*tarball* ]]
}
