#!/usr/bin/env bats
# Real PyTorch, JAX and Triton under `jitcctl run`, on the CPU. Every run has a new HOME.

load ../e2e/helpers

setup_file() {
	"$ROOT/scripts/fetch-conda" "$CORPUS/frameworks" \
		python=3.12 'pytorch=2.10=cpu*' jax=0.10 'jaxlib=*=cpu*' triton=3.6 setuptools
}

setup() {
	common_setup
	PYTHON=${FRAMEWORKS_PYTHON:-$CORPUS/frameworks/bin/python3}
	export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$PWD GLOO_SOCKET_IFNAME=lo WAIT_SECONDS=300
	export TORCHINDUCTOR_COMPILE_THREADS=1 TORCHINDUCTOR_VEC_ISA_OK=0 ATEN_CPU_CAPABILITY=default
	unset CC CXX
	start_daemon
}

# fresh PROGRAM ARGUMENT...: becomes that program, with empty caches.
fresh() {
	HOME=$(mktemp -d "$SCRATCH/home.XXXX")
	export TORCHINDUCTOR_CACHE_DIR=${KEPT_INDUCTOR:-$HOME/inductor}
	exec "${PREFIX[@]}" "$PYTHON" "$ROOT/tests/python/$1.py" "${@:2}"
}

# counts 'HITS MISSES' PROGRAM ARGUMENT...: runs it under jitc, and leaves ./out and ./err.
counts() {
	local PREFIX=(jitcctl run --summary --)
	(fresh "${@:2}") >out 2>err || { cat err && false; }
	counted "$1" err
}

counted() {
	[ "$(sed -nE 's/^jitc: ([0-9]+) hits?, ([0-9]+) miss.*/\1 \2/p' "$2")" = "$1" ] || { cat "$2" && false; }
}

# as_without_jitc PROGRAM ARGUMENT...: the last run printed what a plain one does.
as_without_jitc() {
	(fresh "$@") >plain.out 2>plain.err
	diff plain.out out
	diff plain.err <(grep -v '^jitc: ' err)
}

has_waiters() { jitcctl stats --json | jq -e "any(.jobs[]; .waiters == $1)" >/dev/null; }

# survives hang|fail 'HITS MISSES' PROGRAM ARGUMENT...: a second process ends well after it has waited
# for a first, which is killed in its compile, or whose compile fails while it lives on.
survives() {
	local holder waiter PREFIX=(jitcctl run --)
	rm -f compiling go && mkfifo go
	FAULT=$1 in_background fresh "${@:3}"
	holder=$!
	wait_until test -e compiling
	in_background counts "${@:2}"
	waiter=$!
	wait_until has_waiters 2
	if [ "$1" = hang ]; then kill -KILL $holder; else echo >go; fi
	WAIT_SECONDS=200 wait_until has_exited $waiter
	wait $waiter
	[ "$1" = hang ] || is_running $holder
}

without_daemon() {
	local PREFIX=(jitcctl run --)
	stop_daemon
	(fresh "$@") >out.alone 2>err
	diff out out.alone
	[[ $(cat err) == *'running without the cache'* ]]
}

# Each rank has a daemon and a store of its own, as on two machines.
start_second_daemon() {
	in_background jitcd --socket "$SCRATCH/socket1" --cache-dir "$SCRATCH/cache1" --log-level warning
	wait_until env JITC_SOCKET="$SCRATCH/socket1" jitcctl stats >/dev/null 2>&1
	ln -s socket socket0
}

# ranks PROGRAM MEETING-PLACE: leaves ./out0, ./err0, ./out1 and ./err1. PLAIN names a rank without jitc.
ranks() {
	local rank pids=() PREFIX
	for rank in 0 1; do
		PREFIX=(timeout -k 5 300 jitcctl run --summary --socket "socket$rank" --)
		[ "${PLAIN:-}" != $rank ] || PREFIX=(timeout -k 5 300)
		in_background fresh "$1" "$2" $rank >out$rank 2>err$rank
		pids+=($!)
	done
	{ wait "${pids[0]}" && wait "${pids[1]}"; } || { cat err0 err1 && false; }
}

free_port() { "$PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

@test "JAX: cold, warm, an edited function, fewer CPUs, and no daemon" {
	counts '0 1' jax_step 2
	counts '1 0' jax_step 2
	grep -q '^jitc: jax: 1 hit, 0 misses, .*s saved' err
	as_without_jitc jax_step 2
	(taskset -cp "$(taskset -cp $BASHPID | grep -oP ': \K\d+')" $BASHPID && counts '0 1' jax_step 2)
	counts '1 0' jax_step 2 serialized
	as_without_jitc jax_step 2 serialized
	counts '0 1' jax_step 3
	as_without_jitc jax_step 3
	without_daemon jax_step 3
}

@test "JAX: the program's own cache is filled and used, and its settings are followed" {
	counts '0 1' jax_step 2
	cp out expected
	JAX_ENABLE_COMPILATION_CACHE=0 counts '0 0' jax_step 2
	XLA_FLAGS=--xla_dump_to=$PWD/dumps counts '0 0' jax_step 2
	[ -d dumps ]
	counts '0 0' jax_step 2 callback
	grep -q 'calls back into Python' err
	export JAX_COMPILATION_CACHE_DIR=$PWD/own JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0
	counts '0 1' jax_step 2
	rm -r own
	counts '1 0' jax_step 2
	JAX_RAISE_PERSISTENT_CACHE_ERRORS=1 counts '0 0' jax_step 2
	diff expected out
}

@test "JAX: a lease holder is killed, or fails" {
	survives hang '0 1' jax_step 2
	survives fail '0 1' jax_step 3
}

@test "JAX: two processes both hit or both compile" {
	expect() { ranks jax_ranks "$(free_port)" && grep -qx 'sum 20.0' out0 && grep -qx 'sum 20.0' out1 && counted "$1" err0; }
	start_second_daemon
	expect '0 1'
	expect '1 0'
	counted '1 0' err1
	for cold in 0 1; do
		JITC_SOCKET=socket$cold jitcctl purge --all
		expect '0 1'
		counted '0 1' err1
		grep -q 'another process does not have it' err$((1 - cold))
	done

	# Both have the executable, but from different compiles.
	jitcctl export old.bundle
	jitcctl purge --all
	expect '0 1'
	jitcctl purge --all
	jitcctl import old.bundle
	expect '0 1'
	grep -q 'another process does not have it' err0
	PLAIN=1 expect '0 1'
}

@test "Triton: cold, warm, another constant, a launcher, and no daemon" {
	counts '0 1' triton_kernels kernel 32
	counts '1 0' triton_kernels kernel 32
	grep -q '^jitc: triton: 1 hit, 0 misses, .*s saved' err
	as_without_jitc triton_kernels kernel 32
	counts '0 1' triton_kernels launcher 0
	PATH=$JITC_BUILD/bin:$(dirname "$(type -P mktemp)") counts '1 0' triton_kernels launcher 0
	grep -qx 'from C' out
	CC=cc counts '0 1' triton_kernels launcher 0
	counts '0 1' triton_kernels kernel 64
	without_daemon triton_kernels kernel 64
}

@test "Triton: an edited function misses, and the program's own settings are followed" {
	counts '0 1' triton_kernels kernel 32
	cp out before
	mkdir -p edited/tests/python
	sed 's/BLOCK), 1)/BLOCK), 2)/' "$ROOT/tests/python/triton_kernels.py" >edited/tests/python/triton_kernels.py
	cp "$ROOT/tests/python/faults.py" .
	ROOT=$PWD/edited counts '0 1' triton_kernels kernel 32
	run -1 cmp before out
	TRITON_CACHE_DIR=$PWD/own counts '1 0' triton_kernels kernel 32
	TRITON_CACHE_DIR=$PWD/own counts '0 0' triton_kernels kernel 32
	TRITON_ALWAYS_COMPILE=1 counts '0 0' triton_kernels kernel 32
	TRITON_CACHE_MANAGER=triton.runtime.cache:FileCacheManager counts '0 0' triton_kernels kernel 32
	grep -q 'a cache manager of its own' err
}

@test "Triton: autotuning is kept for each kind of GPU, unless the kernel may wait for another" {
	counts '0 6' triton_kernels tuned 132
	[ "$(cat out)" = 'launched 32 64 128 64 after zeroing' ]
	counts '4 0' triton_kernels tuned 132
	[ "$(cat out)" = 'launched 64 after zeroing' ]
	counts '3 3' triton_kernels tuned 108
	counts '0 6' triton_kernels unaligned 132
	TRITON_CACHE_AUTOTUNING=0 counts '3 0' triton_kernels tuned 132
	counts '0 4' triton_kernels spinning 132
	counts '3 1' triton_kernels spinning 132
	[ "$(cat out)" = 'launched 32 64 128 64 after zeroing' ]
}

@test "Triton: a lease holder is killed, or fails" {
	survives hang '0 1' triton_kernels kernel 32
	survives fail '0 1' triton_kernels kernel 64
}

# jitc does not store Inductor's C++ libraries, so to save time these tests keep those between runs.
only_graphs_are_lost() { rm -rf "$KEPT_INDUCTOR"/{fxgraph,aotautograd}; }

@test "torch.compile: cold, warm, an edited function, and other threads" {
	KEPT_INDUCTOR=$PWD/inductor
	counts '0 3' torch_step training 2
	only_graphs_are_lost
	counts '3 0' torch_step training 2
	grep -q '^jitc: torch.compile: 3 hits, 0 misses, .*s saved' err
	counts '0 0' torch_step training 2
	only_graphs_are_lost
	counts '0 3' torch_step training 3
	counts '0 2' torch_step threads 1
	only_graphs_are_lost
	counts '0 3' torch_step threads 2
	grep -q 'its FX graphs are not stored' err
	only_graphs_are_lost
	counts '2 0' torch_step threads 1
}

@test "torch.compile: each set of guards has an entry" {
	counts '0 2' torch_step shapes 4
	counts '0 2' torch_step shapes 40
	counts '2 0' torch_step shapes 4
	counts '2 0' torch_step shapes 40
}

@test "torch.compile: an edit to a custom operator's Python is noticed, also in an installed package" {
	PYTHONPATH+=:$PWD/site-packages
	mkdir site-packages
	echo 'def backward(context, gradient): return gradient @ gradient' >site-packages/formula.py
	counts '0 3' torch_step operator 0
	counts '3 0' torch_step operator 0
	echo 'def backward(context, gradient): return gradient @ gradient @ gradient' >site-packages/formula.py
	counts '0 3' torch_step operator 0
	echo 'def backward(context, gradient): return gradient @ gradient' >formula.py
	counts '1 2' torch_step operator 0
}

@test "torch.compile: a lowering of the program's own is noticed" {
	counts '0 2' torch_step product 4
	counts '0 2' torch_step lowered 4
}

@test "torch.compile: autotuning results, and no daemon" {
	counts '0 1' torch_step tuning 1
	counts '1 0' torch_step tuning 1
	[ "$(cat out)" = "{'XBLOCK': 128}" ]
	grep -q '2.0 s saved' err
	echo right >out
	without_daemon torch_step product 4
}

@test "torch.compile: a lease holder is killed, or fails" {
	survives hang '0 2' torch_step product 4
	survives fail '0 2' torch_step product 8
}

@test "torch.compile: two ranks, of which one has a warm store" {
	start_second_daemon
	ranks torch_ranks "$PWD/first"
	# Rank 1 gets what rank 0 has, and rank 0 has nothing.
	jitcctl export rank0.bundle
	jitcctl purge --all
	JITC_SOCKET=socket1 jitcctl purge --all
	JITC_SOCKET=socket1 jitcctl import rank0.bundle
	ranks torch_ranks "$PWD/second"
	counted '0 3' err0
	counted '1 2' err1
	jitcctl purge --all
	ranks torch_ranks "$PWD/third"
	counted '0 3' err0
	counted '3 0' err1
	grep -q 'the compile may involve other ranks' err1
}
