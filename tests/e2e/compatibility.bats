#!/usr/bin/env bats
# What version 0.1.1 wrote, and a program built against its headers.

load helpers
load linking

setup() {
	common_setup
	FIXTURES=$ROOT/tests/fixtures/0.1.1
	cp "$FIXTURES"/sources/* .
}

@test "a program built against the old headers runs, and finds the blobs that it stored then" {
	link_with_client -I "$FIXTURES/include" "$FIXTURES/driver.c" -L "$JITC_BUILD/lib" -ljitc-launch
	start_daemon --bundle "$FIXTURES/bundle"
	run -0 ./main
	[ "$output" = $'leased blob: a binary\nplain blob: value\nadd(int* x) gives 7' ]

	restart_daemon --cache-dir "$SCRATCH/empty"
	run -0 ./main
	[ "$output" = $'leased blob: miss\nplain blob: miss\nadd(int* x) gives 7' ]
	run -0 ./main
	[ "$output" = $'leased blob: a binary\nplain blob: value\nadd(int* x) gives 7' ]
}

@test "an old bundle's entries show all that they showed then" {
	start_daemon --rebuild 0
	jitcctl import "$FIXTURES/bundle" --json | holds '.entries == 5'
	local old
	while read -r old; do
		# shellcheck disable=SC2016 # jq's variables
		jitcctl inspect "$(jq -r .key <<<"$old")" --json | holds --argjson old "$old" \
			'. as $new | $old | all(paths(type != "object" and type != "array") as $at |
				getpath($at) == ($new | getpath($at)); .)'
	done <"$FIXTURES/entries.json"
	jitcctl inspect scale.cl -o scale.elf
	cmp scale.elf "$FIXTURES/scale.elf"
}
