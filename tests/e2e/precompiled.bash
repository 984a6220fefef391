# What the tests of precompiled includes share. The oracle is --no-cache, which reads them as text.

# as_text FILE [ARGUMENT...] [-- OPTION...]: a miss gives the output, the log, the metadata and the
# files of --no-cache. Each call defines a macro of its own, which no header tests.
as_text() {
	local arguments=("$@") mode status oracle
	[[ " $* " == *" -- "* ]] || arguments+=(--)
	arguments+=("-DVARIANT_$((++VARIANTS))=$RANDOM")
	for mode in text cached; do
		rm -f "$BATS_TEST_TMPDIR/$mode.out"
		touch "$BATS_TEST_TMPDIR/$mode.out"
		status=0 oracle=()
		[ $mode = cached ] || oracle=(--no-cache)
		jitcctl compile --target "${TARGET:-gfx1030}" --emit "${EMIT:-ir}" --json \
			-o "$BATS_TEST_TMPDIR/$mode.out" "${oracle[@]}" \
			"${arguments[@]}" >"$BATS_TEST_TMPDIR/$mode.json" 2>/dev/null || status=$?
		[[ $status =~ ^${STATUS:-0}$ ]] || { cat "$BATS_TEST_TMPDIR/$mode.json" && return 1; }
		[ $mode = cached ] || [ -z "$(shortcuts)" ] || return
	done
	cmp "$BATS_TEST_TMPDIR"/{text,cached}.out &&
		diff <(jq 'del(.cache, .compile_us)' "$BATS_TEST_TMPDIR/text.json") \
			<(jq 'del(.cache, .compile_us)' "$BATS_TEST_TMPDIR/cached.json")
}

# includes_were read|built|kept: what the latest compile did about its includes.
includes_were() {
	local did=read
	[[ $(shortcuts) != *kept-includes* ]] || did=kept
	[[ $(shortcuts) != *built-includes* ]] || did=built
	[ "$did" = "$1" ] || { echo "the includes were $did, not $1" && false; }
}

# precompiles FILE [ARGUMENT...]: the second compile builds the includes, and the third finds them.
precompiles() {
	local did
	for did in read built kept; do
		as_text "$@" && includes_were "$did" || return
	done
}
