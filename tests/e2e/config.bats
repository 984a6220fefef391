#!/usr/bin/env bats
# jitcd's options and jitcd.conf.

load helpers

CONF=config/jitc/jitcd.conf

@test "the command line overrides the file" {
	printf '# a comment\nmax-size = 3G\nworkers = 7\n' >$CONF
	start_daemon --workers 5
	[ "$(counter max_bytes)" = $((3 << 30)) ]
	counter_is slots 5
}

@test "a BOM, CRLF, indents, a section, a long odd path and no final newline" {
	folder="$SCRATCH/$(printf 'é x%.0s' {1..50})/$(printf 'y;#%.0s' {1..50})"
	printf '\xef\xbb\xbf[jitcd]\r\nmax-size=1.5 GiB ; plenty\r\n\tcache-dir = %s\r\n  workers = 3' "$folder" >$CONF
	unset JITC_CACHE_DIR
	start_daemon
	[ "$(counter max_bytes)" = $((3 << 29)) ]
	counter_is slots 3
	[ -e "$folder/cache.db" ]
}

# refused TEXT WORDS: a file with TEXT is refused, and the message has WORDS.
refused() {
	printf '%b\n' "$1" >$CONF
	run -2 jitcd
	[[ $output == *"$CONF"*"$2"* ]]
}

@test "a wrong setting is refused, with the file and the cause" {
	refused 'max_size = 1G' "unknown setting 'max_size'"
	refused 'max-size = 1,5G' "expected a size"
	refused 'max-size = 0' "too small"
	refused 'workers = -1' "expected a whole number"
	refused 'cache-dir = "/var/cache"' "without quotes"
	refused '\nmax-size' ":2: expected 'name = value'"
	refused '\xff\xfem\0a\0x\0' "UTF-16"
	refused '# note\rmax-size = 1G' "CR alone"
}

@test "wrong options exit with 2, and --help lists the settings" {
	run -2 jitcd --max-size plenty
	run -2 jitcd --frobnicate
	run -2 jitcd --config missing.conf
	run -0 jitcd --help
	[[ $output == *"--compile-timeout SECONDS"* ]]
}

@test "under the journal, each line starts with its priority" {
	JOURNAL_STREAM=1:1 start_daemon
	grep -q '^<6>listening at' "$DAEMON_LOG"
}

@test "a comment or blanks after a value are no part of it" {
	unset JITC_CACHE_DIR
	for ending in ' # comment' '\t#comment\r' ' ; comment' ' \t \r' '  # a = b ; c'; do
		printf "%b$ending\n" '\xef\xbb\xbf[jitcd]' "cache-dir = $SCRATCH/c#1" 'workers = 3' 'remote =' >$CONF
		restart_daemon
		counter_is cache_directory "$SCRATCH/c#1"
		counter_is slots 3
	done
}
