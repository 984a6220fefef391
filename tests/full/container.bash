# Boots systemd in a container that has no network. A file's tests share one container.
load ../e2e/ctl

why_no_container() {
	if [ "$(id -u)" != 0 ]; then
		echo "booting a container needs root"
	elif ! command -v systemd-nspawn >/dev/null; then
		echo "systemd-nspawn is not installed"
	elif [ ! -w "$(cgroup_root)/cgroup.procs" ]; then
		echo "there is no cgroup2 hierarchy that can be written"
	elif ! unshare -mCpfn --mount-proc true 2>/dev/null; then
		echo "namespaces cannot be made here"
	fi
}

needs_container() { [ -z "$(why_no_container)" ] || skip "$(why_no_container)"; }

cgroup_root() { findmnt --noheadings --first-only --types cgroup2 --output TARGET; }

find_container_init() {
	local pid
	while read -r pid; do
		if [ "$(cat "/proc/$pid/comm" 2>/dev/null)" = systemd ]; then
			export CONTAINER_INIT=$pid
			return
		fi
	done < <(find "$CONTAINER_CGROUP" -name cgroup.procs -exec cat {} + 2>/dev/null)
	return 1
}

# boot_container ROOT [NSPAWN OPTION...]
#
# The outer namespaces give nspawn a cgroup2 tree and a /run of its own, so that it works the same
# whether or not this machine runs systemd.
boot_container() {
	CONTAINER_CGROUP=$(mktemp -d "$(cgroup_root)/jitc-test.XXXXXX")
	export CONTAINER_CGROUP
	(
		echo "$BASHPID" >"$CONTAINER_CGROUP/cgroup.procs"
		# With the older hierarchy, systemd would not hear that a service's processes have ended.
		export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1
		# shellcheck disable=SC2016 # for the inner shell
		exec unshare -mCpf --kill-child --mount-proc sh -c '
			mount -t cgroup2 none /sys/fs/cgroup && mount -t tmpfs none /run &&
			exec systemd-nspawn --boot --register=no --keep-unit --private-network \
				--console=passive --link-journal=no --directory "$@"' - "$@"
	) </dev/null >"$BATS_FILE_TMPDIR/console" 2>&1 3>&- &
	export CONTAINER_PID=$!
	WAIT_SECONDS=20 wait_until find_container_init || fail "$(cat "$BATS_FILE_TMPDIR/console")"
	wait_until inside systemctl --quiet is-active multi-user.target 2>/dev/null
}

container_is_empty() { grep -q 'populated 0' "$CONTAINER_CGROUP/cgroup.events"; }

stop_container() {
	[ -n "${CONTAINER_CGROUP:-}" ] || return 0
	kill -KILL "$CONTAINER_PID" || true
	wait_until container_is_empty
	find "$CONTAINER_CGROUP" -depth -type d -delete
}

# inside COMMAND...: as root, in the container, with none of this machine's environment.
inside() {
	nsenter --target "$CONTAINER_INIT" --all env -i -C /srv PATH=/usr/local/bin:/usr/bin:/usr/sbin "$@"
}

# inside_as UID COMMAND...: a user with no home, who can reach only a daemon that systemd starts.
inside_as() { inside setpriv --reuid "$1" --regid "$1" --clear-groups env JITC_AUTOSTART=0 "${@:2}"; }

unit_property() { inside systemctl show --value --property "$2" "$1"; }
