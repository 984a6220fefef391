#!/usr/bin/env bats
# A job's start on a second machine, with real drivers and with a remote that misbehaves.
# shellcheck disable=SC2016 # scripts for other shells

load ../dropins/helpers
load ../e2e/cluster

# The job waits for the file "go", so that it cannot overtake what is read ahead.
job() { on "$1" jitcctl run --summary -- sh -c 'until [ -e go ]; do sleep 0.02; done; exec $JOB'; }

first_job() {
	start_node first
	touch go
	job first
	rm go
	kill_server "${NODES[first]}"
	unset 'NODES[first]'
}

# second_job COMMAND...: it goes on once that command succeeds.
second_job() {
	start_node second
	in_background job second >out 2>err
	wait_until on second "$@"
	touch go
	wait $!
}

has_read_ahead() { (($(counter read_ahead) > 0)); }
was_read_ahead() {
	[ "$(tally err)" = '1 0 0' ]
	on second jitcctl stats --json | holds '.read_ahead_used == 1 and .remote_waits == 0'
}

@test "a binary of PoCL's, which a helper stores after the program, is uploaded and read ahead" {
	use_pocl
	start_redis
	cc "$DROPINS/opencl_client.c" -lOpenCL -o client
	export JOB=./client
	first_job
	second_job has_read_ahead
	was_read_ahead
}

@test "a result of NVRTC's is uploaded and read ahead" {
	use_nvrtc
	start_redis
	cc -D_GNU_SOURCE "$DROPINS/nvrtc_client.c" "$NVRTC" -Wl,-rpath,"${NVRTC%/*}" -o client
	export JOB=./client
	first_job
	second_job has_read_ahead
	was_read_ahead
}

@test "through a link that fails a tenth of the requests, a job uploads all, and the next makes nothing" {
	start_redis
	far_link "$SCRATCH/redis" 5 10
	export REMOTE=redis://127.0.0.1:$FAR_PORT JOB="$TOOLS/start-up blobs=1-100"
	first_job
	second_job counter_is read_ahead 100
	[ "$(<out)" = '100 hits, 0 misses' ]
	(($(far_count failed) > 10))
}

@test "a guess that the remote refuses does not keep requests from it" {
	start_redis
	export JOB="$TOOLS/start-up blobs=1-3"
	first_job
	local guessed allowed
	guessed=$(for object in $(redis keys 'jitc*'); do (($(redis strlen "$object") < 4096)) || echo "$object"; done)
	start_node other
	JOB="$TOOLS/start-up blobs=11"
	on other "$TOOLS/start-up" blobs=11
	on other jitcctl wait
	mapfile -t allowed < <(redis keys 'jitc*' | grep -vF "$guessed")
	redis acl setuser default resetkeys '~jitc-probe' "${allowed[@]/#/\~}"

	has_refused() { redis acl log | grep -q jitc-; }
	second_job has_refused
	[ "$(<out)" = '1 hits, 0 misses' ]
	on second counter_is read_ahead 0
	run ! grep skipping "$DAEMON_LOG"
}
