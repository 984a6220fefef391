#!/usr/bin/env bats
# darktable's, hashcat's and piglit's programs, for AMD.

load ../e2e/helpers

# compile_rows TARGET FOLDER MANIFEST...: compile each row into FOLDER, and print "NAME hit",
# "NAME miss" or "NAME failed".
compile_rows() {
	local name source options
	mkdir "$2"
	cat "${@:3}" | while IFS=$'\t' read -r name source options; do
		if (cd "$CORPUS" && jitcctl compile "$source" -x opencl --target "$1" --options "$options" --json \
			-o "$SCRATCH/$2/${name//\//_}") >result.json 2>/dev/null; then
			[[ $(<result.json) =~ \"cache\":\ *\"([a-z]+) ]]
			echo "$name ${BASH_REMATCH[1]}"
		else
			echo "$name failed"
		fi
	done
}

# Plain clang cannot make an object of this row either.
clang_rejects() {
	local source options
	IFS=$'\t' read -r _ source options < <(grep -h "^$2"$'\t' "$CORPUS"/opencl*.tsv)
	read -ra options <<<"$options"
	! (cd "$CORPUS" && clang-22 -x cl -cl-std=CL1.2 -O3 -target amdgcn-amd-amdhsa -mcpu="$1" \
		-nogpulib "${options[@]}" -c "$source" -o /dev/null 2>/dev/null)
}

# builds TARGET MANIFEST...
builds() {
	start_daemon
	compile_rows "$1" cold "${@:2}" >cold.txt
	[ "$(wc -l <cold.txt)" -gt 600 ]
	while read -r name _; do
		echo "$name failed"
		clang_rejects "$1" "$name"
	done < <(grep ' failed$' cold.txt)
	[ -z "$(llvm-nm-22 --undefined-only --print-file-name --quiet cold/*)" ]

	restart_daemon
	compile_rows "$1" warm "${@:2}" >warm.txt
	run -1 grep ' miss$' warm.txt
	diff -r cold warm
}

@test "both manifests build for gfx1030, and are hits after a restart" {
	builds gfx1030 "$CORPUS"/opencl.tsv "$CORPUS"/opencl-unresolved.tsv

	# Afresh, in another order, on one thread.
	restart_daemon --workers 1
	sort -r "$CORPUS"/opencl*.tsv | awk 'NR % 10 == 0' >sample.tsv
	jitcctl purge --all
	compile_rows gfx1030 again sample.tsv >/dev/null
	for file in again/*; do cmp "$file" "cold/${file#*/}"; done
}

@test "what libclc can link builds for gfx1100" {
	builds gfx1100 "$CORPUS"/opencl.tsv
}

@test "what libclc can link builds for gfx942" {
	builds gfx942 "$CORPUS"/opencl.tsv
}
