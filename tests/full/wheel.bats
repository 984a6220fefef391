#!/usr/bin/env bats
# The wheel, which is also the test of COMPILER=no and of the build against glibc 2.28.
load ../dropins/helpers
load ../dist/artifacts

setup_file() {
	make -j"$(nproc)" -C "$ROOT" BUILD="$(realpath --relative-to="$ROOT" "$JITC_BUILD")" wheel >"$BATS_FILE_TMPDIR/log" 2>&1 ||
		{ tail -n 40 "$BATS_FILE_TMPDIR/log" && false; }
}

setup() {
	common_setup
	WHEEL=$(artifact "*_$HOSTTYPE.whl")
	export HOME=$SCRATCH/home JITC_AUTOSTART=1
	export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_BREAK_SYSTEM_PACKAGES=1
	echo 'extern "C" __global__ void k(int *p) { *p = 1; }' >k.cu
}

teardown() {
	stop_detached
	common_teardown
}

# serves_from FOLDER PYTHON: the installation in FOLDER starts its own daemon, and caches.
serves_from() {
	use_nvrtc
	"$2" -c 'import jitc; jitc.Client().remove("key")'
	[ "$(readlink "/proc/$(JITC_AUTOSTART=0 counter pid)/exe")" = "$1/bin/jitcd" ]
	PATH=$1/bin:$PATH
	[ "$(jitcctl run -- "$2" -c 'import jitc; print(jitc.__file__)')" = "$1/libexec/jitc/python/jitc/__init__.py" ]
	same "0 1 0" "$TOOLS/nvrtc-probe" library "$NVRTC" source k.cu k.cu compile -arch=sm_80
	same "1 0 0" "$TOOLS/nvrtc-probe" library "$NVRTC" source k.cu k.cu compile -arch=sm_80
	run -0 jitcctl doctor
	[[ $output == *"no compiler"* ]]
}

@test "the wheel is under 10 MB, needs only glibc 2.28, and has its libraries' licences" {
	(($(stat -c %s "$WHEEL") < 10000000))
	python3 -m zipfile -e "$WHEEL" .
	needs_only_old_glibc jitc-*.data
	guests_bring_nothing jitc-*.data
	for library in libcurl openssl krb5 debian/nettle-dev debian/libsqlite3-dev; do
		find jitc-*.dist-info/licenses/"$library"* -type f ! -name PACKAGE | grep .
	done
}

@test "in a virtual environment" {
	/usr/bin/python3 -m venv --without-pip 'my venv'
	/usr/bin/python3 -m pip --python 'my venv/bin/python' install --quiet "$WHEEL"
	serves_from "$SCRATCH/my venv" 'my venv/bin/python'
}

@test "with --user" {
	/usr/bin/python3 -m pip install --quiet --user "$WHEEL"
	serves_from "$HOME/.local" /usr/bin/python3
}

@test "with --target" {
	/usr/bin/python3 -m pip install --quiet --target target "$WHEEL"
	PYTHONPATH=$SCRATCH/target serves_from "$SCRATCH/target" /usr/bin/python3
}
