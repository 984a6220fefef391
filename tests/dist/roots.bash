# Other releases of Debian, each in a folder that debootstrap fills. These tests need root.
load ../e2e/ctl
load artifacts

# make_root SUITE [OPTION...]
make_root() {
	export OTHER_ROOT=$BATS_FILE_TMPDIR/root
	debootstrap --variant=minbase "${@:2}" "$1" "$OTHER_ROOT" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}" \
		>"$BATS_FILE_TMPDIR/log" 2>&1 || fail "$(tail "$BATS_FILE_TMPDIR/log")"
}

# in_root COMMAND...: with none of this machine's environment. What it leaves running is killed.
# It is no chroot, in which a process could not make a user namespace.
in_root() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --pid --fork --kill-child sh -ec 'mount --bind "$0" "$0"; cd "$0"
		mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev; mount -t tmpfs none dev/shm
		pivot_root . mnt; umount -l /mnt; cd /srv
		exec env -i HOME=/root PATH=/usr/sbin:/usr/bin "$@"' "$OTHER_ROOT" "$@"
}
