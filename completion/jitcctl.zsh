#compdef jitcctl
# Commands and options come from jitcctl's --help. Targets and keys come from a daemon that is
# already running: pressing Tab never starts one.

local program=${~words[1]} command=$words[2] previous=$words[CURRENT-1]
local -a choices

_jitcctl_column() {
  compadd -- ${(f)"$(JITC_AUTOSTART=0 $program $1 2>/dev/null | awk '!NF { exit } NR > 1 { print $1 }')"}
}

if (( CURRENT == 2 )) || [[ $command == help ]]; then
  choices=(${(f)"$($program --help | sed -nE 's/^  ([a-z]+) +/\1:/p')"})
  _describe command choices
  return
fi

if [[ $command == exec && $words[3] != -* ]]; then
  (( CURRENT > 3 )) || { compadd glslc glslangValidator glslang spirv-opt; return }
  shift 2 words
  (( CURRENT -= 2 ))
  _normal
  return
fi

local dashes=$words[(i)--]
if (( dashes < CURRENT )); then
  [[ $command == run ]] || { _files; return }
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

[[ $PREFIX != --*=* ]] || { previous=${PREFIX%%=*}; compset -P 1 '*=' }
case $previous in
  -t|--target) _jitcctl_column targets ;;
  --key) _jitcctl_column list ;;
  -x|--language) compadd opencl cuda hip llvm spirv glsl hlsl ;;
  --emit) compadd binary object assembly ir optimized-ir description ;;
  --user) _users ;;
  --keep-dir) _files -/ ;;
  -o|--output|--depfile|--socket) _files ;;
  *)
    if [[ $PREFIX == -* ]]; then
      choices=(${(f)"$(ARGP_HELP_FMT=rmargin=200,opt-doc-col=50 $program $command --help 2>/dev/null |
        sed -nE 's/^ {2}(-., | {4})(--[a-z-]+)[^ ]* */\2:/p')"})
      _describe option choices
    elif [[ $command == (inspect|reproduce|purge|verify) ]]; then
      _jitcctl_column list
    else
      _files
    fi ;;
esac
