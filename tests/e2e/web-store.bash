# A web server that misbehaves to order, and a source of keys for it. Load it after cluster.

# start_web_store [QUIRK...]: as $REMOTE, and as the endpoint of any s3:// remote.
start_web_store() {
	needs_program /usr/bin/python3
	serve web.log /usr/bin/python3 "$ROOT/tests/support/web_store.py" "$@"
	wait_until grep -q '^port' web.log
	export AWS_ENDPOINT_URL
	AWS_ENDPOINT_URL=http://127.0.0.1:$(sed -n 's/^port //p' web.log)
	# shellcheck disable=SC2034 # for start_node
	REMOTE=$AWS_ENDPOINT_URL/cache
}

requests() { grep -cE "$1" web.log || true; }
has_had() { [ "$(requests "$2")" -ge "$1" ]; }
had_no_trouble() { ! grep "the remote" "$DAEMON_LOG"; }

# write_process SECONDS [COMMAND]: a credential_process whose nth keys are "keyN", and last that long.
write_process() {
	cat >'get keys' <<-END
		#!/bin/sh
		${2:-}
		echo sesame >&2
		ls -l /proc/\$\$/fd >>'$SCRATCH/descriptors'
		echo >>'$SCRATCH/runs'
		printf '{"Version": 1, "AccessKeyId": "key%s", "SecretAccessKey": "sesame", "Expiration": "%s"}' \\
			\$(wc -l <'$SCRATCH/runs') \$(date -Iseconds -d '$1 seconds')
	END
	chmod +x 'get keys'
	printf '[default]\ncredential_process = "%s"\n' "$SCRATCH/get keys" >aws-config
}
