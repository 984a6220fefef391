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
		cc -Wall -Werror ${SANITIZE:+"-fsanitize=$SANITIZE"} -I "$ROOT/client" "$program" -o example \
			-L "$JITC_BUILD/lib" -ljitc-client "-Wl,-rpath,$JITC_BUILD/lib"
		./example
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
