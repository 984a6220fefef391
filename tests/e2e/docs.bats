#!/usr/bin/env bats
# The examples in the docs work as they are written.

load helpers

@test "every whole C program in the docs builds and runs" {
	start_daemon
	awk '/^```c$/ { file = "example" ++count ".c"; next } /^```/ { file = "" } file { print >file }' \
		"$ROOT/README.md" "$ROOT"/docs/*.md
	mapfile -t programs < <(grep -l '^int main' example*.c)
	((${#programs[@]} >= 3))
	for program in "${programs[@]}"; do
		cc -Wall -Werror ${SANITIZE:+"-fsanitize=$SANITIZE"} -I "$ROOT/client/include" "$program" -o example \
			-L "$JITC_BUILD/lib" -ljitc-client "-Wl,-rpath,$JITC_BUILD/lib"
		./example
	done
}

# blocks KIND: save each example of that kind as KIND.N, and print those names. One that starts with
# another command than these installs, builds or needs root or a network; python3 stands for a GPU job.
blocks() {
	awk -v kind="$1" '$0 == "```" kind { file = kind "." ++count; next } /^```/ { file = "" }
		file { print >file }' "$ROOT/README.md" "$ROOT"/docs/*.md
	for block in "$1".*; do
		if head -n 1 "$block" | grep -qE '^(\$ )?(jitcctl|cat|sqlite3) ' && ! grep -q python3 "$block"; then
			echo "$block"
		fi
	done
}

# The files that the examples take for granted.
write_samples() {
	mkdir include kernels
	cp "$ROOT/client/examples/saxpy.cl" .
	cp saxpy.cl kernels
	echo 'kernel void fill(global int *p) { *p = N; }' >kernels.cl
	echo 'int twice(int); kernel void k(global int *p) { *p = twice(*p); }' >main.cl
	echo 'int twice(int x) { return 2 * x; }' >math.cl
	echo 'template <class T, int N> __global__ void sum(T *p) { *p += N; }' >reduce.cu
	echo '__global__ void sum(float *p) { *p += 1; }' >reduce.hip
	cat >blur.comp <<'END'
#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Image { float texels[]; };
void main() { texels[gl_GlobalInvocationID.x] /= RADIUS; }
END
	ln -s "$(type -P true)" app
}

# run_script FILE: without its lines that need another machine, or a CUDA that is not installed.
run_script() {
	local unmet=' ssh '
	jitcctl compile saxpy.cl --target sm_90 -o /dev/null || unmet+='|sm_90'
	grep -vE "$unmet" "$1" | bash -ex -o pipefail
}

# replay FILE: print a transcript again with real output. Its `cat` shows a file, so that is written.
replay() {
	awk '/^\$ / { file = $2 == "cat" ? $3 : ""; next } file { print >file }' "$1"
	while read -r command; do
		echo "\$ $command"
		bash -c "$command" 2>&1 </dev/null || true
	done < <(sed -n 's/^\$ //p' "$1")
}

@test "the commands in the docs and in the manual page succeed" {
	export HOME=$SCRATCH JITC_CACHE_DIR=$SCRATCH/.cache/jitc
	start_daemon
	write_samples
	mapfile -t scripts < <(blocks sh)
	((${#scripts[@]} >= 7))
	sed -n '/^# EXAMPLES/,$ { /^jitcctl /p }' "$ROOT/man/jitcctl.1.scd" >manual
	[ -s manual ]
	for script in "${scripts[@]}" manual; do
		run_script "$script"
	done
}

@test "the transcripts in the docs show what the commands print" {
	start_daemon
	mapfile -t transcripts < <(blocks console)
	((${#transcripts[@]} >= 2))
	for transcript in "${transcripts[@]}"; do
		replay "$transcript" | diff "$transcript" -
	done
}

@test "every link in the docs leads somewhere" {
	cd "$ROOT"
	for page in README.md docs/*.md; do
		while read -r link; do
			[ -e "$(dirname "$page")/$link" ] || { echo "$page: $link" && false; }
		done < <(grep -oP '\]\(\K(?!https?:)[^)#]+(?=[)#])' "$page")
	done
}
