#!/usr/bin/env bats
# The remote tier on a real S3 server, MinIO, and over plain HTTP; and the slower tests on a web
# server that misbehaves.
# Each test sets $REMOTE for itself.
# shellcheck disable=SC2030,SC2031

load ../e2e/helpers
load ../e2e/numbered
load ../e2e/cluster
load ../e2e/web-store
load stores

setup_file() { fetch_minio; }

start_s3_node() { start_node "$1" --remote-s3-endpoint "$ENDPOINT" --remote-credentials-file credentials "${@:2}"; }
objects() { s3 GET cache | grep -o '<Key>[^<]*' | cut -c6- | grep -v '\.lease$'; }

@test "what one machine compiles, seven others fetch from S3" {
	start_minio
	start_s3_node a
	for n in 1 2 3; do on a builds_as miss $n; done
	stop_node a
	[ "$(objects | grep -c '^some/prefix/jitc-')" = 3 ]
	for node in {b..h}; do
		start_s3_node "$node"
		for n in 1 2 3; do [ "$(on "$node" build $n)" = hit ]; done
		on "$node" counter_is compiles 0
	done
	on h builds_as hit 1
}

@test "a prefix may hold what has to be encoded for a signature" {
	start_minio
	REMOTE='s3://cache/team=ml/gfx90a:xnack+'
	start_s3_node a
	[ "$(on a build 1)" = miss ]
	on a jitcctl wait
	[[ $(objects) == 'team=ml/gfx90a:xnack+/jitc-'* ]]
}

@test "a changed S3 object is refused, recompiled and replaced" {
	start_minio
	start_s3_node a
	on a builds_as miss 1
	stop_node a
	s3 PUT "cache/$(objects)" "$(seq 1000)"
	start_s3_node b
	on b builds_as miss 1
	on b doctor_says 'not authentic'
	stop_node b
	start_s3_node c
	on c builds_as hit 1
}

@test "an S3 server that hangs, or refuses the key, costs compiles" {
	start_minio
	start_s3_node a --remote-timeout 1
	kill -STOP "$MINIO_PID"
	on a builds_as miss 1
	on a doctor_says 'did not answer in time'
	kill -CONT "$MINIO_PID"
	wait_until grep -q 'has recovered' "$DAEMON_LOG"

	write_credentials 'aws_access_key_id = tester' 'aws_secret_access_key = wrong-sesame'
	start_s3_node b
	on b builds_as miss 1
	on b doctor_says 403
	run ! grep sesame "$DAEMON_LOG"
}

@test "keys, endpoint and addressing come from AWS's variables and profiles" {
	MINIO_DOMAIN=localhost start_minio
	far_link "${ENDPOINT##*:}" 0 0
	export AWS_ENDPOINT_URL_S3=http://localhost:$FAR_PORT
	AWS_ACCESS_KEY_ID=tester AWS_SECRET_ACCESS_KEY=open-sesame publish 1
	[ "$(far_count 'request PUT /cache/some/prefix/jitc-')" -gt 0 ]

	printf '%s\n' '[profile team]' 's3 =' '  addressing_style = virtual' >aws-config
	sed s/default/team/ credentials >aws-credentials
	AWS_PROFILE=team start_node b
	on b builds_as hit 1
	[ "$(far_count 'request GET /some/prefix/jitc-')" -gt 0 ]

	start_node anonymous
	wait_until on anonymous doctor_says 'no credentials were found'
	run ! grep sesame "$DAEMON_LOG"
}

# open_bucket ACTIONS: what anyone may do to its objects, as a JSON list.
open_bucket() {
	s3 PUT 'cache?policy=' '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow",
		"Principal": {"AWS": ["*"]}, "Resource": ["arn:aws:s3:::cache/*"], "Action": '"$1"'}]}'
}

@test "a plain HTTP store is shared, and still serves when it refuses uploads" {
	start_minio
	open_bucket '["s3:GetObject", "s3:PutObject"]'
	export REMOTE=$ENDPOINT/cache/
	start_node a
	on a builds_as miss 1
	stop_node a

	open_bucket '["s3:GetObject"]'
	start_node b
	on b builds_as miss 2
	wait_until on b doctor_says 'cannot publish'
	on b builds_as hit 1
}

# start_listener ADDRESS: a socat that keeps each request's headers, and has no object.
start_listener() {
	printf 'HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n' >response
	echo "sed '/^.\$/q' >>requests; cat response" >respond
	serve socat.log socat -d -d "$1,bind=127.0.0.1,fork" 'EXEC:sh respond'
	wait_until grep -q 'listening on' socat.log
	ENDPOINT=$(grep -om1 '127.0.0.1:[0-9]*' socat.log)
}

@test "a web server gets the token, or the name and password" {
	start_listener TCP-LISTEN:0
	export REMOTE=http://$ENDPOINT/cache
	write_credentials "token = $(seq -s '' 1000)"
	start_node a --remote-credentials-file credentials
	wait_until grep -qs "^Authorization: Bearer $(seq -s '' 1000)" requests
	write_credentials 'username = a' 'password = b'
	start_node b --remote-credentials-file credentials
	wait_until grep -q "^Authorization: Basic $(printf a:b | base64)" requests
}

@test "a server with an unknown certificate gets nothing, until SSL_CERT_FILE names that" {
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem
	start_listener OPENSSL-LISTEN:0,cert=cert.pem,key=key.pem,verify=0
	export REMOTE=https://$ENDPOINT/cache
	start_node a
	on a builds_as miss 1
	on a doctor_says certificate
	[ ! -s requests ]

	SSL_CERT_FILE=$PWD/cert.pem start_node b
	on b builds_as miss 1
	wait_until grep -q '^GET /cache/' requests
}

@test "a lease lasts while it is renewed and ends with its holder, whatever the store's clock says" {
	start_web_store clock=-86400
	start_node holder --workers 1
	start_node waiter
	[ "$(on holder build 0)" = miss ]
	wait_until has_had 2 'PUT.*lease 200'
	mapfile -t workers < <(pgrep -P "${NODES[holder]}" jitc-worker)
	kill -STOP "${workers[@]}"
	on holder build 1 3>&- &
	wait_until has_had 3 'PUT.*lease 200'

	on waiter build 1 >waited 3>&- &
	local waiter=$!
	wait_until has_had 4 'PUT.*lease 200'
	on waiter counter_is compiles 0
	kill -KILL "${NODES[holder]}" "${workers[@]}"
	unset 'NODES[holder]'
	wait $waiter
	[ "$(cat waited)" = miss ]
}

@test "a store without sound conditional writes is still shared" {
	for quirk in ignores-conditions refuses-conditions weak-etags undated; do
		start_web_store $quirk
		rm -rf ./*.cache
		publish 1 2
		start_node b
		[ "$(on b build 1) $(on b build 2)" = 'hit hit' ]
		stop_node b
		[ "$(requests 'lease 412')" = 0 ]
		[ "$(requests 'lease 501')" -le 1 ]
		kill_server "$SERVER_PID"
	done
	had_no_trouble
}

@test "credential_process may take longer than the timeout, and its failure is named" {
	start_web_store
	REMOTE=s3://cache
	write_process 3600 'sleep 2.5'
	start_node a --remote-timeout 2
	wait_until has_had 1 key1

	write_process 3600 'exit 3'
	start_node b
	wait_until on b doctor_says 'credential_process exited with status 3'
}
