#!/usr/bin/env bats
# A worker reuses what it has set up for earlier compiles. --no-cache reuses nothing, and so shows
# what the result must be. large_source.bats has the shortcut for function bodies.

load compiler

# takes SHORTCUT FILE: a miss takes it, and gives the code that --no-cache gives with none.
takes() {
	emit assembly "$2" --no-cache >expected
	[ -z "$(shortcuts)" ]
	emit assembly "$2" | diff expected -
	[[ $(shortcuts) == *"$1"* ]]
}

@test "a code generator that has compiled other kernels gives the same code" {
	echo 'kernel void other(global float *p) { *p = sin(p[1]) / p[2]; }' >other.cl
	echo 'kernel void k(global float *p) { p[get_global_id(0)] /= 3; }' >k.cl
	for TARGET in gfx1030 sm_90 host; do
		emit assembly other.cl -- -cl-fast-relaxed-math >/dev/null
		takes pooled-generator k.cl
	done

	TARGET=gfx1030
	build other.cl >/dev/null
	expect_fresh miss k.cl
}

@test "a prelude that was kept from another compile gives the same code" {
	for dialect in cu:sm_90 hip:gfx1030; do
		export TARGET=${dialect#*:}
		echo '__global__ void other(int *p) { atomicAdd(p, threadIdx.x); }' >"other.${dialect%:*}"
		echo '__global__ void k(float *p) { p[threadIdx.x] = fabsf(*p); }' >"k.${dialect%:*}"
		emit assembly "other.${dialect%:*}" >/dev/null
		takes kept-prelude "k.${dialect%:*}"
	done
}
