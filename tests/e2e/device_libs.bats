#!/usr/bin/env bats
# Where ROCm's device libraries come from: the device-libs setting, ROCM_PATH, /opt/rocm or Debian.

load helpers

builtins_of() { jitcctl targets --json | jq -r ".targets[] | select(.name == \"$1\") | .builtins"; }

setup() {
	common_setup
	mkdir -p rocm/amdgcn
	cp -r "$(own_rocm)" rocm/amdgcn
	echo 'kernel void k(global float *o) { *o = sin(*o); }' >k.cl
}

@test "ROCm's libraries serve the chips that they have a file for" {
	rm rocm/amdgcn/bitcode/oclc_isa_version_1031.bc
	start_daemon --device-libs "$PWD/rocm"
	[ "$(builtins_of gfx1030)" = ROCm ]
	[ "$(builtins_of gfx1031)" = libclc ]
	jitcctl compile k.cl --target gfx1030
	jitcctl compile k.cl --target gfx1031
}

@test "a damaged library is the toolchain's fault, not the source's" {
	echo junk >rocm/amdgcn/bitcode/ocml.bc
	start_daemon --device-libs "$PWD/rocm/amdgcn/bitcode"
	run -3 jitcctl compile k.cl --target gfx1030
	[[ $output == *'cannot read the builtin libraries for gfx1030'* ]]
	jitcctl compile k.cl --target gfx1201
}

@test "sampling an image builds for the successors of gfx90a, with no code dropped" {
	# Debian 12's libraries have gfx942's number under an earlier name.
	mv rocm/amdgcn/bitcode/oclc_isa_version_94{0,2}.bc
	start_daemon --device-libs "$PWD/rocm"
	echo 'kernel void k(read_only image2d_t i, sampler_t s, global float4 *o) { *o = read_imagef(i, s, o->xy); }' >k.cl
	jitcctl compile k.cl --target gfx942 --emit assembly | grep image_sample
}

# start_with_opt: as start_daemon, where ./opt stands in for /opt.
start_with_opt() {
	needs_namespaces
	mkdir -p opt bin
	cat >bin/jitcd <<-EOF
		#!/bin/sh
		exec unshare --mount sh -c 'mount --bind $PWD/opt /opt && exec $JITC_BUILD/bin/jitcd'
	EOF
	chmod +x bin/jitcd
	PATH=$PWD/bin:$PATH start_daemon
}

# add_chip ROOT CHIP: makes the ROCm in ROOT one that knows a further chip.
add_chip() { cp "$1"/amdgcn/bitcode/oclc_isa_version_{1030,"$2"}.bc; }

# claim_clang ROOT VERSION: makes the ROCm in ROOT say that it comes from that clang.
claim_clang() {
	llvm-dis-22 -o - "$(own_rocm)/ocml.bc" | sed "s/clang version [0-9]*/clang version $2/" |
		llvm-as-22 -o "$1/amdgcn/bitcode/ocml.bc"
}

comes_from() { [ "$(builtins_of "$1")" = "$2" ]; }

@test "a ROCm in /opt/rocm is used once it is installed, and so is its upgrade" {
	start_with_opt
	comes_from gfx1200 libclc
	expect_fresh miss k.cl --target gfx1200
	mv out.elf libclc.elf

	add_chip rocm 1200
	mv rocm opt/rocm-1
	ln -s rocm-1 opt/rocm
	wait_until comes_from gfx1200 ROCm
	expect_fresh miss k.cl --target gfx1200
	run -1 cmp out.elf libclc.elf

	cp -r opt/rocm-1 opt/rocm-2
	add_chip opt/rocm-2 1201
	ln -sfn rocm-2 opt/rocm
	wait_until comes_from gfx1201 ROCm
}

@test "ROCM_PATH comes before /opt/rocm, and the setting before both" {
	mkdir opt
	cp -r rocm opt/rocm
	add_chip opt/rocm 1200
	add_chip rocm 1201
	ROCM_PATH=$PWD/rocm start_with_opt
	comes_from gfx1201 ROCm
	comes_from gfx1200 libclc

	stop_daemon
	ROCM_PATH=$PWD/nowhere start_with_opt
	comes_from gfx1200 ROCm

	ROCM_PATH=$PWD/rocm restart_daemon --device-libs "$PWD/opt/rocm"
	comes_from gfx1201 libclc
}

@test "a daemon that starts on demand takes ROCM_PATH" {
	add_chip rocm 1200
	ROCM_PATH=$PWD/rocm JITC_AUTOSTART=1 jitcctl compile k.cl --target gfx1200
	builtins=$(builtins_of gfx1200)
	pid=$(counter pid)
	kill "$pid"
	wait_until has_exited "$pid"
	[ "$builtins" = ROCm ]
}

@test "a ROCm that is damaged, too new for LLVM or older than Debian's is passed over" {
	start_daemon --rebuild 0
	expect_fresh miss k.cl
	add_chip rocm 1200
	for fault in damaged new old; do cp -r rocm $fault; done
	truncate --size 100K damaged/amdgcn/bitcode/opencl.bc
	claim_clang new 99
	claim_clang old 9
	for fault in damaged new old; do
		ROCM_PATH=$PWD/$fault restart_daemon
		comes_from gfx1200 libclc
		expect_fresh hit k.cl
	done

	claim_clang new 22
	ROCM_PATH=$PWD/new restart_daemon
	comes_from gfx1200 ROCm
}
