# What the tests of the compiler share.

load "$(dirname "${BASH_SOURCE[0]}")/helpers"

# One daemon serves a whole file, as a worker takes longer to start than most of these tests to run.
# Each test still has a folder of its own, and an empty cache.
setup_file() {
	common_setup
	start_daemon --log-level debug
	export SCRATCH DAEMON_PID DAEMON_LOG
}

teardown_file() { common_teardown; }

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	jitcctl purge --all >/dev/null
}

teardown() { :; }

# build FILE [ARGUMENT...]: compile for TARGET into out.elf, and print the JSON.
build() { jitcctl compile --target "${TARGET:-gfx1030}" --json -o out.elf "$@"; }

# emit KIND FILE [ARGUMENT...]: print a textual output.
emit() { jitcctl compile --target "${TARGET:-gfx1030}" -o - --emit "$@"; }

describe() { jitcctl compile --target "${TARGET:-gfx1030}" --json --emit description "$@"; }

notes() { llvm-readelf-22 --notes "$1"; }

# shortcuts: print those that the latest compile took.
shortcuts() { grep -o 'shortcuts:.*' "$DAEMON_LOG" | tail -n 1 | cut -c 12-; }
