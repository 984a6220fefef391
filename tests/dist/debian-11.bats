#!/usr/bin/env bats
# The wheel and the tarball on an older system, for a user who is not root and has no compiler.
# shellcheck disable=SC2016 # scripts for other shells
load roots

setup_file() {
	make_root bullseye --include=python3-pip,xz-utils
	cd "$OTHER_ROOT/srv" || return
	cp "$(artifact "*_$HOSTTYPE.whl")" "$(artifact '*.tar.xz')" .
	cp -r "$CORPUS/darktable" "$ROOT/tests/dist/nvrtc.py" .
	cp -L /usr/local/cuda/lib64/libnvrtc{,-builtins}.so.* .
	chown -R 1000:1000 .
	as_user_there 'tar -xf jitc-*.tar.xz && mv jitc-*/ "un packed"'
}

as_user_there() { in_root setpriv --reuid 1000 --regid 1000 --clear-groups env HOME=/srv bash -ec "$1"; }

@test "the root has no compiler, and no binary of the tarball needs more than glibc 2.28" {
	run -1 in_root bash -c 'type -P cc gcc clang'
	ln -s "$OTHER_ROOT/srv/un packed" tree
	needs_only_old_glibc tree/
	guests_bring_nothing tree/
}

@test "the wheel caches an NVRTC program" {
	run -0 as_user_there 'pip install --quiet --user --no-index --no-warn-script-location jitc-*.whl
		export PATH=~/.local/bin:$PATH LD_LIBRARY_PATH=/srv
		python3 nvrtc.py ./libnvrtc.so.?? >plain
		for _ in miss hit; do
			jitcctl run --summary -- python3 nvrtc.py ./libnvrtc.so.?? | cmp - plain
		done
		jitcctl doctor'
	[[ $output == *"jitc: 0 hits, 1 miss,"*"jitc: 1 hit, 0 misses,"* ]]
}

@test "the tarball compiles darktable for gfx1100, and subgroups for gfx942" {
	echo 'kernel void k(global int *p) { *p = sub_group_reduce_add(*p); }' >"$OTHER_ROOT/srv/group.cl"
	run -0 as_user_there 'PATH="/srv/un packed/bin:$PATH"
		jitcctl doctor >&2
		jitcctl compile group.cl --target gfx942 -- -cl-std=CL2.0
		for source in darktable/*.cl; do
			jitcctl compile "$source" --target gfx1100 -- -w -cl-fast-relaxed-math -DAMD=1 -Idarktable >/dev/null
			echo compiled
		done'
	(($(grep -cx compiled <<<"$output") >= 30))
}

@test "the tarball's toolchain is the same on both systems, so an entry of one is a hit on the other" {
	as_user_there 'PATH="/srv/un packed/bin:$PATH"
		jitcctl targets --json >targets.json
		echo "kernel void shared(global float *p) { *p = sin(*p); }" >shared.cl
		jitcctl compile shared.cl --target gfx1100 && jitcctl export --name shared.cl shared.bundle'

	tar -xf "$(artifact '*.tar.xz')"
	PATH=$(echo "$PWD"/jitc-*/bin):$PATH
	ROCM_PATH=/usr/lib/$HOSTTYPE-linux-gnu restart_daemon --bundle "$OTHER_ROOT/srv/shared.bundle"
	local without_cuda='[.backends[] | select(.name != "nvidia") | .identity] | select(length == 3)'
	diff <(jq -e "$without_cuda" "$OTHER_ROOT/srv/targets.json") <(jitcctl targets --json | jq "$without_cuda" | grep .)
	cp "$OTHER_ROOT/srv/shared.cl" .
	jitcctl compile shared.cl --target gfx1100 --json | holds '.cache == "hit"'
}
