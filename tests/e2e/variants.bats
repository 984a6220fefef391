#!/usr/bin/env bats
# One source whose headers differ from folder to folder, while the first folder's hangs the compiler.

load helpers

setup() {
	common_setup
	start_daemon --workers 3
	mkdir hangs one same other
	for folder in hangs one same other; do
		printf '#include "a.h"\nkernel void NAME(global int *x) { *x = 1; }\n' >$folder/k.cl
		echo '#define NAME one' >$folder/a.h
	done
	echo '#define NAME other' >other/a.h
	"$TOOLS/crowd" endless >hangs/a.h
}

# Each leaves the name of its kernel in FOLDER/name. A compile-timeout is ten minutes.
compile_in() {
	cd "$1" && jitcctl compile k.cl --target gfx1030 --timeout 60 --json | jq -r '.kernels[0].name' >name
}
waiters_are() { [ "$(counter 'jobs | map(.waiters) | join(" ")')" = "$1" ]; }

# hang [FOLDER]: its client is $!. Returns once the worker has had the header.
hang() {
	in_background env -C "${1:-hangs}" jitcctl compile k.cl --target gfx1030
	is_past_its_header() { counter 'jobs | any(.state == "compiling" and .elapsed_us > 500000)' | grep -q true; }
	wait_until is_past_its_header
}

@test "other variants compile beside one that hangs, and each of them once" {
	hang
	local pids=()
	for folder in one same other; do
		compile_in $folder 3>&- &
		pids+=($!)
	done
	wait "${pids[@]}"
	[ "$(cat {one,same,other}/name | xargs)" = "one one other" ]
	counter_is compiles 2
	waiters_are 1
}

@test "the same files wait for the same compile, while others pass" {
	cp hangs/a.h same/a.h
	hang
	hang same
	wait_until waiters_are 2
	(compile_in one)
	[ "$(cat one/name)" = one ]
	waiters_are 2
}

@test "a header that has been mended compiles while its old text still hangs" {
	hang
	cp one/a.h hangs/a.h
	(compile_in hangs)
	[ "$(cat hangs/name)" = one ]
}

@test "a header that is missing counts as another" {
	hang
	rm one/a.h
	run -1 env -C one jitcctl compile k.cl --target gfx1030 --timeout 60
	[[ $output == *"'a.h' file not found"* ]]
}
