#!/usr/bin/env bats
# The device-libs setting.

load helpers

builtins_of() { jitcctl targets --json | jq -r ".targets[] | select(.name == \"$1\") | .builtins"; }

setup() {
	common_setup
	mkdir -p rocm/amdgcn
	cp -r /usr/lib/*-linux-gnu/amdgcn/bitcode rocm/amdgcn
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
	# Debian's libraries have gfx942's number under an earlier name.
	mv rocm/amdgcn/bitcode/oclc_isa_version_94{0,2}.bc
	start_daemon --device-libs "$PWD/rocm"
	echo 'kernel void k(read_only image2d_t i, sampler_t s, global float4 *o) { *o = read_imagef(i, s, o->xy); }' >k.cl
	jitcctl compile k.cl --target gfx942 --emit assembly | grep image_sample
}
