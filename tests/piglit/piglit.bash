# check_piglit [OPTION...]: runs piglit's execute tests. At least 98% must pass, and each that fails
# must be in known-failures.tsv, whose columns are the file, the case and the reason.
check_piglit() {
	local passed total
	"$TOOLS/run-piglit" "$@" "$CORPUS" >results
	sed -n '$s/^/# /p' results >&3

	awk -F'\t' 'NR == FNR { listed[$1 FS $2]; next } $1 == "FAIL" && !($2 FS $3 in listed)' \
		"$ROOT/tests/piglit/known-failures.tsv" results | tee unexpected
	[ ! -s unexpected ]
	read -r passed _ total _ < <(tail -n 1 results)
	[ $((total + $(grep -c '^REFUSED' results))) -gt 3900 ] && [ $((100 * passed)) -ge $((98 * total)) ]
}
