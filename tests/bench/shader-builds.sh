#!/bin/bash
# A CMake and Ninja project of a hundred shaders: built plainly, through an empty cache, and from a
# second checkout. The project has the lines that docs/shader-builds.md gives, and then
# the same with depfiles.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/bench/scratch.bash
. "$(dirname "$0")/scratch.bash"

jitcd 2>jitcd.log &
daemon=$!
trap 'kill $daemon; wait; rm -rf "$scratch"' EXIT
until grep -q 'listening at' jitcd.log; do sleep 0.05; done

mkdir -p first/{shaders,include}
printf '#include "%s.glsl"\n' colour noise >first/include/common.glsl
echo 'float luminance(vec3 c) { return dot(c, vec3(0.2126, 0.7152, 0.0722)); }' >first/include/colour.glsl
echo 'float noise(vec2 p) { return fract(sin(dot(p, vec2(12.9, 78.2))) * 43758.5); }' >first/include/noise.glsl
# The optimizer would inline all of call_tree.comp, which takes minutes.
mapfile -t samples < <(printf '%s\n' "$root"/tests/shaders/{compute/*.comp,graphics/*} | grep -v call_tree)
for index in {1..100}; do
	sample=${samples[index % ${#samples[@]}]}
	{ cat "$sample" && echo '#include <common.glsl>'; } >"first/shaders/$index-${sample##*/}"
done
{
	printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'project(shaders NONE)' 'file(GLOB SHADERS shaders/*)'
	# shellcheck disable=SC2016 # these are Markdown's quotes
	sed -n '/^```cmake$/,/^```$/ { /^```/!p }' "$root/docs/shader-builds.md"
} >first/CMakeLists.txt
cp -r first second

# shellcheck disable=SC2016 # the variables are CMake's
use_depfiles() {
	sed -i 's/-o ${output}/& -MD -MF ${output}.d/; s/ ${headers}$/ DEPFILE ${output}.d/' {first,second}/CMakeLists.txt
}

# build CHECKOUT LAUNCHER: prints the wall and CPU seconds, with the daemon's, of a clean build.
build() {
	local before times TIMEFORMAT='%R %U %S'
	rm -rf "$1-build"
	cmake -S "$1" -B "$1-build" -G Ninja "-DSHADER_LAUNCHER=$2" >/dev/null
	before=$("$JITC_BUILD/tests/bench/cpu-time" $daemon)
	times=$({ time ninja -C "$1-build" -j "$(nproc)" >ninja.log; } 2>&1)
	awk -v us=$(($("$JITC_BUILD/tests/bench/cpu-time" $daemon) - before)) \
		'{ print $1, $2 + $3 + us / 1e6 }' <<<"$times"
}

# row LABEL 'WALL CPU'
row() {
	awk -v label="$1" -v plain="$plain" -v now="$2" 'BEGIN { split(plain, p); split(now, n)
		printf "%-34s %8.3f %8.3f %7.1fx %7.1fx\n", label, n[1], n[2], p[1] / n[1], p[2] / n[2] }'
}

compare() {
	printf '%-34s %8s %8s %8s %8s\n' "$1" 'wall s' 'CPU s' wall CPU
	plain=$(build second '')
	rm -rf plain-build && mv second-build plain-build
	row '  glslc' "$plain"
	row '  the launcher, an empty cache' "$(build first 'jitcctl;exec')"
	row '  the launcher, a second checkout' "$(build second 'jitcctl;exec')"
	for file in plain-build/*.spv*; do cmp "$file" "second-build/${file##*/}"; done
}

compare "100 shaders, $(nproc) jobs"
use_depfiles
compare "with CMake's DEPFILE"
[ "$(jitcctl stats --json | jq -c '[.hits, .misses]')" = '[200,200]' ]
