#!/usr/bin/env bats
# What confines a worker.

load helpers

worker_pid() { pgrep -P "$DAEMON_PID" -x jitc-worker | head -n 1; }

@test "the probe's attempts all work outside the sandbox" {
	touch victim
	run -0 "$TOOLS/sandbox_probe" open "$PWD/victim"
	[ "$(grep -c works <<<"$output")" -ge 15 ]
	# Yama may forbid these two anyway.
	[ "$(grep -v 'peek\|trace' <<<"$output" | grep -c fails)" = 0 ]
}

@test "inside it only threads do, with Landlock or without" {
	echo kept >victim
	for mode in confined no-landlock; do
		run -0 "$TOOLS/sandbox_probe" $mode "$PWD/victim"
		[ "$(grep works <<<"$output")" = 'thread works' ]
		[ "$(grep -c fails <<<"$output")" = 16 ]
		[ "$(cat victim)" = kept ]
	done
	[[ $output == *'the kernel has no Landlock'* ]]
}

@test "a real worker is confined, capped, and has no environment" {
	SECRET=hunter2 start_daemon --worker-memory 3G
	echo 'kernel void k(void) {}' >k.cl
	jitcctl compile k.cl --target gfx1030
	pid=$(worker_pid)
	grep 'Seccomp:.2' "/proc/$pid/status"
	grep 'NoNewPrivs:.1' "/proc/$pid/status"
	grep -E 'Max core file size +0 +0' "/proc/$pid/limits"
	grep -E 'Max file size +3221225472 ' "/proc/$pid/limits"
	run ! grep -a hunter2 "/proc/$pid/environ"
}

@test "assembly cannot read a file, however it spells the request" {
	start_daemon
	echo 'very private' >secret
	chmod 600 secret
	for text in ".incbin \\\"$PWD/secret\\\"" ".include \\\"$PWD/secret\\\"" \
		".macro get what\\n.inc\\\\what \\\"$PWD/secret\\\"\\n.endm\\nget bin"; do
		for place in "__asm__(\".section .rodata\\n$text\"); kernel void k(void) {}" \
			"kernel void k(void) { __asm__(\"$text\"); }"; do
			printf '%s\n' "$place" >k.cl
			run -1 jitcctl compile k.cl --target gfx1030 -o out.elf
			[[ $output == *'.incbin and .include are refused'* && $output != *private* ]]
			[ ! -e out.elf ]
		done
	done
}

@test "neither #embed nor a description sees the daemon's files" {
	start_daemon
	echo 'very private' >secret
	printf '#if __has_include("%s")\n#warning seen\n#endif\nconstant char s[] = {\n#embed "%s"\n};\n' \
		"$PWD/secret" "$PWD/secret" >k.cl
	for kind in binary description; do
		run -1 jitcctl compile k.cl --target gfx1030 --no-filesystem --emit $kind
		[[ $output == *'file not found'* && $output != *seen* ]]
	done
}
