#!/usr/bin/env bats
# The README's two commands, in a fresh Debian 13. They install packages and build everything.
load roots

@test "make demo and make test pass" {
	make_root trixie --include=make
	git -C "$ROOT" ls-files -z | tar -c -C "$ROOT" --null -T - | tar -x -C "$OTHER_ROOT/srv"
	in_root make demo >log 2>&1 || fail "$(tail -n 40 log)"
	grep -q 'gfx1030: hit' log
	in_root make test >log 2>&1 || fail "$(grep -A 20 '^not ok' log || tail -n 40 log)"
}
