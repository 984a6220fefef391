#!/usr/bin/env bats
# The remote tier on a real S3 server, MinIO, and over plain HTTP.
# Each test sets $REMOTE for itself.
# shellcheck disable=SC2030,SC2031

load ../e2e/helpers
load ../e2e/numbered
load ../e2e/cluster

setup_file() {
	MINIO=$("$ROOT/scripts/fetch-minio" "$ROOT/build/minio")
	export MINIO
}

# s3 METHOD PATH [BODY]
s3() {
	local digest
	digest=$(printf %s "${3:-}" | sha256sum)
	curl -sSf --aws-sigv4 aws:amz:us-east-1:s3 --user tester:open-sesame -X "$1" \
		-H "x-amz-content-sha256: ${digest%% *}" --data-binary "${3:-}" "$ENDPOINT/$2"
}

start_minio() {
	[ -n "$MINIO" ] || skip "needs minio, or micromamba to install it"
	MINIO_ROOT_USER=tester MINIO_ROOT_PASSWORD=open-sesame MINIO_UPDATE=off MINIO_BROWSER=off \
		HOME=$SCRATCH serve minio.log "$MINIO" server --address 127.0.0.1:0 data
	MINIO_PID=$SERVER_PID
	wait_until grep -q 'API: http://127.0.0.1:' minio.log
	ENDPOINT=$(grep -om1 'http://127.0.0.1:[0-9]*' minio.log)
	wait_until s3 PUT cache
	REMOTE=s3://cache/some/prefix
	write_credentials '[default]' 'aws_access_key_id = tester' 'aws_secret_access_key = open-sesame'
}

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
