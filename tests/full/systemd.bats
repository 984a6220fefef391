#!/usr/bin/env bats
# The installed units under a real systemd. The container is this machine's /usr, with what
# `make install` installs laid over it, and an /etc and /var that start empty.
# shellcheck disable=SC2016 # scripts for the container's shell
load container

make_root() {
	mkdir -p "$1"/{usr,etc/jitc,etc/alternatives,srv}
	for link in bin sbin lib lib64; do ln -s "usr/$link" "$1/$link"; done
	cp -L /etc/os-release "$1/etc"
	systemd-id128 new >"$1/etc/machine-id"
	printf '%s\n' root:x:0:0::/root:/bin/sh alice:x:1000:1000::/srv/alice:/bin/sh >"$1/etc/passwd"
	printf '%s\n' root:x:0: alice:x:1000: >"$1/etc/group"
	install -d -m 700 -o 1000 -g 1000 "$1/srv/alice"
	cp "$ROOT/client/examples/saxpy.cl" "$1/srv"
}

setup_file() {
	[ -z "$(why_no_container)" ] || return 0
	umask 022
	export CONTAINER=$BATS_FILE_TMPDIR/root
	make_root "$CONTAINER"
	make_here install DESTDIR="$BATS_FILE_TMPDIR/installed" PREFIX=/usr/local >/dev/null
	boot_container "$CONTAINER" --overlay-ro="/usr:$BATS_FILE_TMPDIR/installed/usr:/usr" \
		--bind-ro=/etc/alternatives
	inside systemctl enable --now jitcd.socket
}

teardown_file() { stop_container; }
setup() { needs_container; }
teardown() { [ -z "${CONTAINER_INIT:-}" ] || inside journalctl --no-pager --lines 30; }

compile_as() { inside_as "$1" jitcctl compile saxpy.cl --target gfx1030 --json "${@:2}"; }
is_compiling() { inside jitcctl stats --json | jq -e '.jobs[0].state == "compiling"' >/dev/null; }

@test "an unprivileged user's compile activates the service, which has a dynamic user" {
	[ "$(unit_property jitcd.service ActiveState)" = inactive ]
	compile_as 1000 | holds '.cache == "miss" and .kernels[0].name == "saxpy"'
	compile_as 1000 | holds '.cache == "hit"'
	compile_as 1001 | holds '.cache == "miss"'
	[ "$(unit_property jitcd.service UID)" -gt 60000 ]
	inside_as 1000 jitcctl doctor
	inside_as 1000 jitcctl list --json | holds 'map(.uid) == [1000]'
	run ! inside_as 1000 ls /var/cache/jitc/
}

@test "a header that only its user can read is compiled, on every kind of target" {
	inside_as 1000 sh -c 'echo "#define SECRET 1" >alice/secret.h'
	for target in gfx90a host; do compile_as 1000 --target $target -- -include alice/secret.h; done
	compile_as 1000 --target sm_90 --emit assembly -- -include alice/secret.h
	run -1 compile_as 1001 -- -include alice/secret.h
}

@test "restarts under load lose no request and no entry" {
	inside_as 1000 sh -c 'i=0
		until [ -e restarted ]; do
			jitcctl compile saxpy.cl --target gfx1030 -o /dev/null -- -DN=$((i += 1)) || exit
			echo $i >>alice/served
		done' 3>&- &
	local load=$! served=$CONTAINER/srv/alice/served
	has_served() { [ "$(wc -l <"$served")" -ge "$1" ] || has_exited $load; }
	for round in 1 2 3 4 5 6; do
		wait_until has_served $((round * 3)) 2>/dev/null
		inside systemctl restart jitcd.service
	done
	touch "$CONTAINER/srv/restarted"
	wait $load
	compile_as 1000 -- -DN=1 | holds '.cache == "hit"'
	inside jitcctl verify
}

@test "a worker that is killed during a compile costs only time" {
	local daemon workers
	compile_as 1000 --no-cache
	daemon=$(unit_property jitcd.service MainPID)
	mapfile -t workers < <(inside pgrep --parent "$daemon")
	inside kill -STOP "${workers[@]}"
	compile_as 1000 --no-cache 3>&- &
	local compile=$!
	wait_until is_compiling
	inside kill -KILL "${workers[@]}"

	wait $compile
	[ "$(unit_property jitcd.service MainPID)" = "$daemon" ]
}

@test "the watchdog leaves a working daemon, and replaces a stalled one" {
	mkdir -p "$CONTAINER/etc/systemd/system/jitcd.service.d"
	printf '[Service]\nWatchdogSec=2\nTimeoutAbortSec=1\n' \
		>"$CONTAINER/etc/systemd/system/jitcd.service.d/watchdog.conf"
	inside systemctl daemon-reload
	inside systemctl restart jitcd.service
	local daemon started
	daemon=$(unit_property jitcd.service MainPID)
	started=$(unit_property jitcd.service ActiveEnterTimestampMonotonic)
	has_outlived_watchdog() {
		(($(unit_property jitcd.service WatchdogTimestampMonotonic) > started + 2000000))
	}
	wait_until has_outlived_watchdog
	[ "$(unit_property jitcd.service MainPID)" = "$daemon" ]

	inside kill -STOP "$daemon"
	was_restarted() { [ "$(unit_property jitcd.service NRestarts)" = 1 ]; }
	wait_until was_restarted
	compile_as 1000 | holds '.cache == "hit"'
	inside systemctl revert jitcd.service
}

@test "systemd finds no fault in the units, and scores the service 1.5 or lower" {
	run -0 inside systemd-analyze verify --man=no jitcd.service jitcd.socket jitc-remote.socket
	[[ $output != *jitc* ]]
	inside systemd-analyze security --threshold=15 jitcd.service | tail -n 1 >&3
	inside systemd-analyze security --threshold=15 jitcd.service
}

@test "a remote is reached through its own unit, with the secret as a credential" {
	command -v redis-server >/dev/null || skip "redis-server is not installed"
	inside systemd-run --unit redis --service-type notify \
		redis-server --supervised systemd --bind 127.0.0.1 --save ''
	echo 'remote = redis://127.0.0.1' >"$CONTAINER/etc/jitc/jitcd.conf"
	(umask 077 && systemd-id128 new >"$CONTAINER/etc/jitc/remote-secret")
	inside systemctl restart jitcd.service
	compile_as 1000 -- -DREMOTE | holds '.cache == "miss"'
	is_uploaded() { inside_as 1000 jitcctl purge --all && compile_as 1000 -- -DREMOTE | holds '.cache == "hit"'; }
	wait_until is_uploaded
	inside jitcctl stats --json | holds '.hit_sources.remote > 0'
}

@test "a user's own units serve that user, with that user's settings and store" {
	inside_as 1000 sh -c 'mkdir -p alice/.config/jitc && echo "max-size = 1G" >alice/.config/jitc/jitcd.conf'
	inside install -d -m 700 -o 1000 -g 1000 /run/user/1000
	inside systemd-run --uid 1000 --service-type notify --property Delegate=yes \
		--setenv XDG_RUNTIME_DIR=/run/user/1000 /usr/lib/systemd/systemd --user
	as_alice() { inside_as 1000 env XDG_RUNTIME_DIR=/run/user/1000 "$@"; }
	as_alice systemctl --user start jitcd.socket

	as_alice jitcctl compile saxpy.cl --target gfx1030 --json | holds '.cache == "miss"'
	as_alice systemctl --user is-active jitcd.service
	as_alice jitcctl stats --json |
		holds '.cache_directory == "/srv/alice/.cache/jitc" and .max_bytes == 1073741824'
}
