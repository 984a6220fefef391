#!/usr/bin/env bats

load ../e2e/helpers

@test "1,000 kills of the daemon under 200 clients" {
	"$TOOLS/soak" 1000 45 >&3
	start_daemon
	jitcctl verify
}
