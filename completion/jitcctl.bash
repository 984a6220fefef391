# Completion of jitcctl for bash. Commands and options come from its --help. Targets and keys come
# from a daemon that is already running: pressing Tab never starts one.

_jitcctl_column() {
	JITC_AUTOSTART=0 "$1" "$2" 2>/dev/null | awk '!NF { exit } NR > 1 { print $1 }'
}

# Prints the candidates for the word $2, which follows $3, of the program $1.
_jitcctl_candidates() {
	local command=${COMP_WORDS[1]}
	if [[ $COMP_CWORD -eq 1 || $command == help ]]; then
		"$1" --help | awk '/^  [a-z]/ { print $1 }'
		return
	fi
	if [[ $command == exec && $2 != -* && $3 != --socket ]]; then
		[[ $3 != exec ]] || printf '%s\n' glslc glslangValidator glslang spirv-opt
		return
	fi
	case $3 in
	-t | --target) _jitcctl_column "$1" targets ;;
	--key) _jitcctl_column "$1" list ;;
	-x | --language) printf '%s\n' opencl cuda hip llvm spirv glsl hlsl ;;
	--emit) printf '%s\n' binary object assembly ir optimized-ir description ;;
	--user) compgen -u ;;
	-o | --output | --depfile | --socket | --keep-dir) ;;
	*)
		if [[ $2 == -* ]]; then
			"$1" "$command" --help 2>/dev/null | sed -nE 's/^ {2}(-., | {4})(--[a-z-]+).*/\2/p'
		elif [[ $command =~ ^(inspect|reproduce|purge|verify)$ ]]; then
			_jitcctl_column "$1" list
		fi
		;;
	esac
}

_jitcctl() {
	local previous=$3 candidate
	# Bash makes three words of --target=gfx90a.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	COMPREPLY=()
	[[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
	while IFS= read -r candidate; do
		[[ $candidate != "$2"* ]] || COMPREPLY+=("$candidate")
	done < <(_jitcctl_candidates "${1/#\~/$HOME}" "$2" "$previous")
}

complete -o default -F _jitcctl jitcctl
