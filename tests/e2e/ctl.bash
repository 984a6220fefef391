# What the tests of jitcctl share: a daemon, and a kernel with a header.
load "${BASH_SOURCE[0]%/*}/helpers"

setup() {
	common_setup
	mkdir include
	echo '#define SCALE 1234567' >include/scale.h
	cat >k.cl <<'END'
#include <scale.h>
typedef struct { char tag; double weight; } item;
kernel void scale(global int *x, item i) { x[get_global_id(0)] = SCALE + i.tag; }
END
	start_daemon
}

# compile_k [OPTION...]: k.cl for gfx1030, unless an option says otherwise.
compile_k() { jitcctl compile k.cl --target gfx1030 "$@" -- -I include; }

fail() {
	echo "$*" >&2
	return 1
}

# on_terminal COMMAND: run a line of shell with a terminal for all three of its streams.
on_terminal() { script --quiet --return --command "$1" /dev/null </dev/null; }

# make_here ARGUMENT...: run make on the build under test.
make_here() { make -C "$ROOT" BUILD="$(realpath --relative-to="$ROOT" "$JITC_BUILD")" "$@"; }
