#!/usr/bin/env bats
# The Debian packages, built from a clone. With DEBIAN_MIRROR set to a mirror's URL, they are also
# installed and activated in a minimal Debian 12 root, which takes a download of about 200 MB.
load container

setup_file() {
	export PACKAGES=$BATS_FILE_TMPDIR/packages
	git clone --quiet "file://$ROOT" "$BATS_FILE_TMPDIR/clone"
	"$BATS_FILE_TMPDIR/clone/scripts/build-packages" "$PACKAGES" >"$BATS_FILE_TMPDIR/log" 2>&1 ||
		fail "$(tail -n 40 "$BATS_FILE_TMPDIR/log")"
	rm -rf "$BATS_FILE_TMPDIR/clone"
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }
teardown() { stop_container; }

# debian/control lists them one a line.
build_depends() { sed -n '/^Build-Depends/,/^[A-Z]/s/^ \(.*\),$/\1/p' "$ROOT/debian/control" | tr -d ' '; }

@test "Build-Depends is the build and compiler groups of packages.txt, without what is essential" {
	diff <(build_depends) <(sed -n 's/^\(build\|compiler\) //p' "$ROOT/packages.txt" | xargs -n 1 |
		grep -vxE 'gcc|g\+\+|make|libc6-dev' | LC_ALL=C sort -u)
}

@test "lintian accepts the packages" {
	lintian --allow-root --fail-on error,warning "$PACKAGES"/*.changes
}

@test "only the compiler depends on LLVM" {
	dpkg-deb --field "$PACKAGES"/jitc-compiler_*.deb Depends | grep -q libllvm
	dpkg-deb --field "$PACKAGES"/jitcd_*.deb Depends >fields
	run -1 grep -E 'llvm|clang|jitc-compiler' fields
	for package in "$PACKAGES"/{jitcctl_,jitc-dropins_,libjitc-}*.deb; do
		dpkg-deb --field "$package" Depends Recommends >fields
		run -1 grep -E 'llvm|clang|jitcd' fields
	done
}

@test "the Python binding works from its packages" {
	for package in "$PACKAGES"/{python3-jitc_,jitc-dropins_,libjitc-client0_}*.deb; do dpkg-deb -x "$package" root; done
	[ "$(PYTHONPATH=root/usr/lib/python3/dist-packages /usr/bin/python3 -c 'import jitc; print(jitc.version())')" = \
		"$(sed -n 's/^VERSION := //p' "$ROOT/Makefile")" ]
}

# The container has no network, so apt downloads in a chroot first.
make_minimal_root() {
	debootstrap --variant=minbase --include=systemd,dbus bookworm root "$DEBIAN_MIRROR"
	echo "deb $DEBIAN_MIRROR-security bookworm-security main" >>root/etc/apt/sources.list
	find "$PACKAGES" -name '*.deb' ! -name '*-dbgsym_*' -exec cp -t root/srv {} +
	cp "$ROOT/client/examples/saxpy.cl" root/srv
	chroot root sh -c 'apt-get update && apt-get install -y --no-install-recommends -d /srv/*.deb'
}

@test "the packages install, activate, upgrade and purge in a minimal Debian root" {
	[ -n "${DEBIAN_MIRROR:-}" ] || skip "DEBIAN_MIRROR is not set"
	needs_container
	make_minimal_root >log 2>&1 || fail "$(tail log)"
	boot_container "$PWD/root"

	inside sh -c 'apt-get install -y --no-install-recommends ./*.deb' >log 2>&1 || fail "$(tail log)"
	[ "$(unit_property jitcd.service ActiveState)" = inactive ]
	inside_as 1000 jitcctl compile saxpy.cl --target gfx1030 --json | holds '.cache == "miss"'
	inside_as 1000 jitcctl compile saxpy.cl --target host --json | holds '.cache == "miss"'
	inside_as 1000 jitcctl doctor
	inside_as 1000 jitcctl run -- true

	local daemon
	daemon=$(unit_property jitcd.service MainPID)
	inside sh -c 'dpkg --install ./jitcd_*.deb'
	inside_as 1000 jitcctl compile saxpy.cl --target gfx1030 --json | holds '.cache == "hit"'
	[ "$(unit_property jitcd.service MainPID)" != "$daemon" ]

	inside dpkg --purge jitc-compiler jitcd
	run -3 inside_as 1000 jitcctl stats
	[ ! -e root/var/cache/private/jitc ] && [ ! -e root/etc/jitc ]
}
