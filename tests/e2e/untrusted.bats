#!/usr/bin/env bats
# Sources sent with JITC_NO_FILESYSTEM share neither workers nor cached kernels with trusted ones.

load helpers

setup() {
	common_setup
	echo 'kernel void k(global int *x) { *x = 1; }' >k.cl
}

# compile_as KIND FILE [ARGUMENT...]: a miss, whose key is added to the file KIND.
compile_as() {
	local flags=()
	[ "$1" = trusted ] || flags=(--no-filesystem)
	jitcctl compile --target gfx1030 --json "${flags[@]}" "${@:2}" >answer.json
	holds '.cache == "miss"' <answer.json
	jq -r '.key[:12]' answer.json >>"$1"
}

workers_of() { grep -Ff "$1" "$DAEMON_LOG" | sed -n 's/.* in worker \([0-9]*\);.*/\1/p'; }

# workers_are_apart COUNT: so many compiles of each kind have ended, and no worker did both kinds.
workers_are_apart() {
	[ "$(workers_of trusted | wc -l) $(workers_of untrusted | wc -l)" = "$1 $1" ] &&
		[ -z "$(comm -12 <(workers_of trusted | sort -u) <(workers_of untrusted | sort -u))" ]
}

@test "a worker never serves both kinds, in a compile or a link" {
	start_daemon --workers 1 --log-level debug
	for kind in untrusted trusted; do compile_as $kind k.cl --emit object -o $kind.o; done
	for kind in untrusted trusted; do compile_as $kind -x link $kind.o; done
	for kind in trusted untrusted; do compile_as $kind k.cl --no-cache; done
	workers_are_apart 3
	[ "$(workers_of untrusted | sort -u | wc -l)" = 1 ]
}

@test "each kind reuses its own kernels alone" {
	start_daemon
	local reused=0
	for kinds in 'trusted untrusted' 'untrusted trusted'; do
		echo "kernel void k(global int *x) { *x = $reused; }" >k.cl
		for kind in $kinds; do compile_as "$kind" k.cl; done
		counter_is kernels_reused $reused
		for kind in $kinds; do compile_as "$kind" k.cl -- -DUNUSED; done
		counter_is kernels_reused $((reused += 2))
	done
}

@test "a worker that claims its source is trusted still reaches no trusted kernel" {
	cp "$TOOLS/faulty-worker" .
	ln -s "$JITC_BUILD/libexec/jitc/jitc-worker" real-worker
	touch claims-trust
	start_daemon --worker faulty-worker
	compile_as untrusted k.cl
	compile_as trusted k.cl
	counter_is kernels_reused 0
}

@test "rebuilds keep the kinds apart" {
	cp "$JITC_BUILD/libexec/jitc/jitc-worker" worker
	start_daemon --worker worker --log-level debug
	for kind in trusted untrusted; do compile_as $kind k.cl; done
	objcopy --remove-section .note.gnu.build-id worker upgraded
	mv upgraded worker
	wait_until counter_is compiles 4
	workers_are_apart 2
	counter_is kernels_reused 0
}
