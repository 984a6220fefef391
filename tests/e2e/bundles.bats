#!/usr/bin/env bats
# Bundles that the daemon serves where they lie.

load helpers
load numbered

# Leaves kernels 1 and 2 in app.bundle, and an empty store.
make_bundle() {
	printf '#include "a.h"\nkernel void k(global int *p) { *p = N; }\n' >k2.cl
	echo '#define N 1' >a.h
	start_daemon
	builds_as miss 1
	cp out.elf expected.elf
	builds_as miss 2
	jitcctl export app.bundle
	stop_daemon
	rm -r cache
}

@test "a named bundle serves without being copied, and its headers are checked" {
	make_bundle
	start_daemon --bundle app.bundle
	builds_as hit 1
	builds_as hit 2
	counter_is entries 0
	doctor_says 'app.bundle (entries: 2)'
	echo '#define N 2' >a.h
	builds_as miss 2
}

@test "a bundle serves on a machine with no compiler, named or imported" {
	make_bundle
	start_daemon --bundle app.bundle --worker "$SCRATCH/absent"
	[ "$(build 1)" = hit ]
	cmp out.elf expected.elf
	write_kernel 3
	run -3 jitcctl compile k3.cl --target gfx1030

	restart_daemon --worker "$SCRATCH/absent"
	jitcctl import app.bundle
	restart_daemon
	[ "$(build 1)" = hit ]
	cmp out.elf expected.elf
}

@test "a missing, cut or damaged bundle costs compiles, and doctor names it" {
	make_bundle
	head -c -10 app.bundle >cut.bundle
	echo changed | dd of=app.bundle bs=1 seek=100 conv=notrunc status=none
	start_daemon --bundle missing.bundle --bundle cut.bundle --bundle app.bundle
	builds_as miss 1
	builds_as hit 2
	doctor_says 'missing.bundle: No such file'
	doctor_says 'cut.bundle: the bundle is cut short'
	grep 'app.bundle: the bundle is damaged' "$DAEMON_LOG"
}
