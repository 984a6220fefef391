# Real stores from conda-forge, on loopback. Load it after cluster.

fetch_minio() {
	MINIO=$("$ROOT/scripts/fetch-minio" "$CORPUS/minio")
	export MINIO
}

fetch_valkey() { "$ROOT/scripts/fetch-conda" "$CORPUS/valkey" valkey-server; }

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
	# shellcheck disable=SC2034 # for the tests
	MINIO_PID=$SERVER_PID REMOTE=s3://cache/some/prefix
	wait_until grep -q 'API: http://127.0.0.1:' minio.log
	ENDPOINT=$(grep -om1 'http://127.0.0.1:[0-9]*' minio.log)
	wait_until s3 PUT cache
	write_credentials '[default]' 'aws_access_key_id = tester' 'aws_secret_access_key = open-sesame'
}

# make_certificate NAMES: cert.pem and key.pem, for subjectAltName's NAMES. Daemons trust it.
make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tests \
		-addext "subjectAltName=$1" -keyout key.pem -out cert.pem 2>/dev/null
	export SSL_CERT_FILE=$SCRATCH/cert.pem
}

# valkey N COMMAND...: on that server.
valkey() { "$CORPUS/valkey/bin/valkey-cli" -s "$SCRATCH/valkey$1" "${@:2}"; }

# start_valkey N [OPTION...]: with TLS, on the port ${VALKEY_PORTS[N]}.
start_valkey() {
	local port
	for port in $(shuf -i 10000-19999 -n 10); do
		serve "valkey$1.log" "$CORPUS/valkey/bin/valkey-server" --save '' --bind 127.0.0.1 --port 0 \
			--unixsocket "$SCRATCH/valkey$1" --dbfilename "dump$1.rdb" --tls-port "$port" \
			--tls-cert-file cert.pem --tls-key-file key.pem --tls-ca-cert-file cert.pem \
			--tls-auth-clients no --tls-replication yes --tls-cluster yes "${@:2}"
		wait_until is_ready_or_gone "valkey$1.log" 'ready to accept'
		# shellcheck disable=SC2034 # for the tests
		VALKEY_PORTS[$1]=$port VALKEY_PIDS[$1]=$SERVER_PID
		! is_running "$SERVER_PID" || return 0
	done
	return 1
}

# join_cluster N [OPTION...]: starts a node, which meets node 0.
join_cluster() {
	start_valkey "$1" --cluster-enabled yes --cluster-config-file "nodes$1.conf" \
		--cluster-announce-ip 127.0.0.1 "${@:2}"
	valkey "$1" cluster set-config-epoch $(($1 + 1))
	[ "$1" = 0 ] || valkey "$1" cluster meet 127.0.0.1 "${VALKEY_PORTS[0]}"
}

cluster_is_up() { valkey "$1" cluster info | grep -q cluster_state:ok; }

# start_cluster [OPTION...]: nodes 0, 1 and 2, with a third of the slots each.
start_cluster() {
	local n
	for n in 0 1 2; do
		join_cluster $n "$@"
		valkey $n cluster addslotsrange $((16384 * n / 3)) $((16384 * (n + 1) / 3 - 1))
	done
	for n in 0 1 2; do wait_until cluster_is_up $n; done
}

# announces N PORT: only a client with TLS is told of the ports for that.
announces() {
	"$CORPUS/valkey/bin/valkey-cli" --tls --cacert cert.pem -p "${VALKEY_PORTS[$1]}" cluster slots | grep -qx "$2"
}

# distance_cluster DELAY_MS FAILING_PERCENT: clients reach each node through a far_link of its own.
distance_cluster() {
	local n other
	for n in 0 1 2; do
		far_link "${VALKEY_PORTS[n]}" "$1" "$2" $((${SEED:-0} * 3 + n))
		valkey $n config set cluster-announce-bus-port $((VALKEY_PORTS[n] + 10000)) \
			cluster-announce-tls-port "$FAR_PORT"
		for other in 0 1 2; do wait_until announces $other "$FAR_PORT"; done
	done
}
