#!/usr/bin/env bats
# The Python binding, and how `jitcctl run` gets into a Python. tests/full has the real frameworks.

load helpers

setup() {
	common_setup
	needs_program /usr/bin/python3
	[ -z "${SANITIZE:-}" ] || skip "a sanitized library needs a sanitized program"
	export PYTHONDONTWRITEBYTECODE=1
	unset PYTHONPATH
	start_daemon
}

# A package with JAX's name, and with the text on standard input.
pretend_jax() { mkdir -p "$1/jax" && cat >"$1/jax/__init__.py"; }

@test "the Python binding" {
	PYTHONPATH=$JITC_BUILD/lib/jitc/python timeout 300 /usr/bin/python3 -W error "$ROOT/tests/python/binding.py"
}

@test "the example in the binding's manual works" {
	awk '/^```/ { inside = !inside; next } inside' "$ROOT/docs/python.md" >example.py
	run -0 jitcctl run -- /usr/bin/python3 example.py
	[[ $output == *' False '*' int*' ]]
}

@test "a Python that imports no framework imports nothing more, and its own sitecustomize runs" {
	local list='import sys; print(sorted({*sys.modules} - {"sitecustomize", "jitc_imports"}), sys.modules["sitecustomize"].__file__)'
	# Debian's Python has a sitecustomize in its library.
	[ "$(jitcctl run -- /usr/bin/python3 -c "$list")" = "$(/usr/bin/python3 -c "$list")" ]
	mkdir 'my site'
	echo 'print("mine")' >'my site/sitecustomize.py'
	export PYTHONPATH="$PWD/my site"
	[ "$(jitcctl run -- jitcctl run -- /usr/bin/python3 -c "$list")" = "$(/usr/bin/python3 -c "$list")" ]
	echo 'import missing' >'my site/sitecustomize.py'
	[ "$(jitcctl run -- /usr/bin/python3 -c pass 2>&1)" = "$(/usr/bin/python3 -c pass 2>&1)" ]
}

@test "a framework of another shape is left alone, and the summary says so" {
	pretend_jax site <<<'answer = 42'
	export PYTHONPATH=$PWD/site
	run -0 jitcctl run --summary -- /usr/bin/python3 -c 'import jax; print(jax.answer, type(jax.__loader__).__name__)'
	[ "${lines[0]}" = '42 SourceFileLoader' ]
	[[ ${lines[2]} == 'jitc: 1 passed through: jax: this version is not supported'* ]]
}

@test "a framework that is missing or broken fails as it does without jitc" {
	pretend_jax site <<<'raise OSError("no driver")'
	local script='
import importlib.util
print(importlib.util.find_spec("triton"))
for name in "torch", "triton", "jax", "jax":
    try: __import__(name)
    except Exception as error: print(repr(error))'
	export PYTHONPATH=$PWD/site
	[ "$(jitcctl run -- /usr/bin/python3 -c "$script" 2>&1)" = "$(/usr/bin/python3 -c "$script" 2>&1)" ]
}

@test "importing a framework does not block a thread that is importing what jitc needs" {
	pretend_jax site </dev/null
	cat >site/ctypes.py <<'END'
import __main__, time
__main__.importing.set()
while not any(name.startswith("jitc.") for name in list(__main__.sys.modules)):
    time.sleep(0.01)
import colorsys
raise ImportError
END
	PYTHONPATH=$PWD/site timeout 60 jitcctl run -- /usr/bin/python3 -c '
import sys, threading
importing = threading.Event()
threading.Thread(target=__import__, args=["ctypes"]).start()
importing.wait()
import jax'
}

@test "the frameworks are reached through env, a PYTHONPATH that a script sets, and enable()" {
	pretend_jax site </dev/null
	reached() { [ "$(jitcctl stats --json | jq '[.passed[]] | add // 0')" = "$1" ]; }
	(eval "$(jitcctl env)" && PYTHONPATH=$PYTHONPATH:site /usr/bin/python3 -c 'import jax')
	reached 1
	jitcctl run -- bash -c 'PYTHONPATH=site /usr/bin/python3 -c "import jax"'
	reached 2

	# The package may be a link, as in site-packages. Importing it turns nothing on.
	ln -s "$JITC_BUILD/lib/jitc/python/jitc" site
	export PYTHONPATH=$PWD/site
	/usr/bin/python3 -c 'import jitc, jax'
	jitcctl run -- env JITC_PYTHON= /usr/bin/python3 -c 'import jax'
	reached 2
	/usr/bin/python3 -c 'import jax, jitc; jitc.enable(); jitc.enable()'
	reached 3
	/usr/bin/python3 -c 'import jitc, os, sys; jitc.enable(); os.system(sys.executable + " -c import\\ jax")'
	reached 4
}
