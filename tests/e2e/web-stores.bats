#!/usr/bin/env bats
# Retries, leases and S3's keys, on a web server that misbehaves to order. tests/full has real ones.
# Each test sets $REMOTE for itself, and start_node reads it.
# shellcheck disable=SC2030,SC2031,SC2034

load helpers
load numbered
load cluster
load web-store

@test "passing faults are retried, in fetches, uploads and leases" {
	start_web_store
	local status
	for status in 429 500 502 503 504 lose lose; do
		printf '%s\n' "PUT.*[0-9a-f]{64}$ $status" "GET.*lease $status"
	done >faults
	publish 1
	[ ! -s faults ]
	printf 'GET.*[0-9a-f]{64}$ %s\n' 503 lose 500 >faults
	start_node b
	[ "$(on b build 1)" = hit ]
	[ ! -s faults ]
	had_no_trouble
}

@test "Retry-After is obeyed, and a fault that lasts or is final is named" {
	start_web_store
	echo 'probe 503 1' >faults
	start_node a
	wait_until has_had 2 probe
	awk '/probe/ { gap = $NF - last; last = $NF } END { exit gap < 1000 }' web.log

	for fault in 401 '503 3600'; do
		printf "%s\n" "GET.*[0-9a-f]{64}$ $fault" >faults
		start_node "${fault% *}"
		[ "$(on "${fault% *}" build 1)" = miss ]
		grep "skipping the remote.*GET got HTTP status ${fault% *}" "$DAEMON_LOG"
		stop_node "${fault% *}"
	done
}

@test "a machine knows its own lease when the answer to taking it was lost" {
	start_web_store
	echo 'PUT.*lease lose' >faults
	publish 1
	# Taken, refused for being taken, and released; with no poll in between.
	[ "$(awk '/lease/ { printf "%s %s, ", $1, $3 }' web.log | cut -d, -f1-4)" = 'GET 404, PUT 200, PUT 412, GET 200' ]
	[ "$(requests 'GET.*lease')" -le $((2 + $(requests 'PUT.*lease 200'))) ]
	[[ $(curl -s "$AWS_ENDPOINT_URL$(grep -om1 '/cache/.*lease' web.log)") == '0 '* ]]
}

@test "an upload that is throttled for all of its tries is sent again" {
	start_web_store
	start_node a
	yes 'PUT.*[0-9a-f]{64}$ 503' | head -n 16 >faults
	on a "$TOOLS/blobs" steps replace=one
	on a jitcctl wait
	start_node b
	on b "$TOOLS/blobs" steps get=one
}

@test "a lease is renewed while its entry is being uploaded" {
	is_renewed() { sed -n '/ 503 /,/PUT [^ ]*[0-9a-f] 200/p' web.log | grep 'PUT.*lease 200'; }
	start_web_store
	yes 'PUT.*[0-9a-f]{64}$ 503 1' | head -n 15 >faults
	start_node a
	[ "$(on a build 1)" = miss ]
	wait_until is_renewed
	: >faults
	on a jitcctl wait
}

@test "S3 is asked again in the region that it names" {
	start_web_store region=eu-north-1
	REMOTE=s3://cache
	AWS_ACCESS_KEY_ID=one AWS_SECRET_ACCESS_KEY=sesame publish 1
	has_had 1 ' 301 one us-east-1 '
	has_had 1 'PUT /cache/jitc-[0-9a-f]+ 200 one eu-north-1 '
	had_no_trouble
}

write_keys() { printf '[default]\naws_access_key_id = %s\naws_secret_access_key = sesame\naws_session_token = sesame\n' "$1" >"$2"; }

@test "keys that have expired are read again, from AWS's file or from jitc's" {
	start_web_store
	REMOTE=s3://cache
	umask 077
	local file n=0
	for file in aws-credentials credentials; do
		n=$((n + 1))
		echo old >keys
		touch credentials
		write_keys old $file
		start_node $file --remote-credentials-file credentials
		[ "$(on $file build $n)" = miss ]
		wait_until has_had $((2 * n)) 'PUT.*lease 200 old'
		echo new >keys
		write_keys new $file
		[ "$(on $file build 1$n)" = miss ]
		wait_until has_had $((2 * n)) 'PUT.*lease 200 new'
	done
	had_no_trouble

	echo newer >keys
	start_node late
	wait_until on late doctor_says 'status 400 ExpiredToken'
	run ! grep sesame "$DAEMON_LOG"
}

signs_with() { on a build $((++KERNEL)) && has_had 1 " $1 "; }

@test "credential_process runs once while its keys last, and again before they expire" {
	start_web_store
	REMOTE=s3://cache
	write_process 3600
	publish 1 2 3
	[ "$(wc -l <runs)" = 1 ]
	run ! grep socket descriptors

	write_process 3
	KERNEL=3
	start_node a
	wait_until signs_with key3
	had_no_trouble
	run ! grep sesame "$DAEMON_LOG"
}

@test "AWS's variables reach jitc-remote through a daemon that starts on demand, and no worker" {
	start_web_store
	printf '[profile team]\nregion = sa-east-1\ncredential_process = print-keys\n' >relative
	mkdir tools
	# shellcheck disable=SC2016 # for that script
	printf '%s\n' '#!/bin/sh' 'echo "{\"Version\": 1, \"AccessKeyId\": \"$AWS_ROLE_SESSION_NAME\", \"SecretAccessKey\": \"sesame\"}"' >tools/print-keys
	chmod +x tools/print-keys
	export JITC_REMOTE=s3://cache JITC_REMOTE_SECRET_FILE=secret JITC_REMOTE_TIMEOUT=60
	PATH=$SCRATCH/tools:$PATH AWS_CONFIG_FILE=relative AWS_PROFILE=team AWS_ROLE_SESSION_NAME=job \
		JITC_AUTOSTART=1 build 1
	local daemon worker
	daemon=$(counter pid)
	worker=$(pgrep -n -P "$daemon" jitc-worker)
	tr '\0' '\n' <"/proc/$daemon/environ" >daemon.environment
	run ! grep -a AWS_ "/proc/$worker/environ"
	stop_detached
	has_had 1 'PUT /cache/jitc-[0-9a-f]+ 200 job sa-east-1 '
	grep -qx https_proxy=none://none daemon.environment
}
