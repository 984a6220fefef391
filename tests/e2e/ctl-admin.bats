#!/usr/bin/env bats
# jitcctl's commands that look after the cache.
# shellcheck disable=SC2016 # the $ in jq's filters
load ctl

@test "stats: totals, targets and reasons, in a table and in JSON" {
	jitcctl stats --json | holds '[.hits, .misses, .compiles, .entries, .bytes] == [0, 0, 0, 0, 0]'
	compile_k -o /dev/null
	compile_k -o /dev/null
	compile_k -o /dev/null --target gfx90a
	echo >>include/scale.h
	compile_k -o /dev/null

	jitcctl stats --json >stats.json
	holds '[.hits, .misses, .compiles, .entries, .hit_rate] == [1, 3, 3, 3, 0.25]' <stats.json
	holds '.miss_reasons == {new: 2, file_changed: 1} and .max_bytes == 5 * 1024 * 1024 * 1024
		and .targets.gfx1030.hits == 1 and .targets.gfx90a.misses == 1 and .bytes > 0' <stats.json
	run -0 jitcctl stats
	[[ $output =~ Hits\ +1\ \(25.0%\).*of\ 5.0\ GiB.*gfx90a\ +0\ +1\ .*file_changed\ +1 ]]
}

@test "stats --prometheus: the counters, and histograms that add up" {
	compile_k -o /dev/null
	compile_k -o /dev/null
	compile_k -o /dev/null
	jitcctl stats --prometheus >metrics
	local labels
	labels="uid=\"$(id -u)\",target=\"gfx1030\""
	grep -qxF "jitc_hits_total{$labels} 2" metrics
	grep -qxF "jitc_misses_by_reason_total{$labels,reason=\"new\"} 1" metrics
	grep -qxF "jitc_hit_duration_seconds_bucket{$labels,le=\"+Inf\"} 2" metrics
	grep -qxF "jitc_miss_duration_seconds_count{$labels} 1" metrics
	grep ^jitc_hit_duration_seconds_bucket metrics | sort --check --stable -n -k 2
}

@test "stats --watch: repeats, and shows a compile while it is under way" {
	"$TOOLS/crowd" endless >slow.cl
	in_background jitcctl stats --watch=50ms >watched
	wait_until grep -q Hits watched
	in_background jitcctl compile slow.cl --target gfx1030
	wait_until grep -q 'gfx1030  compiling .* slow.cl' watched
	jitcctl stats --watch=50ms --json | head -n 2 | holds -s 'map(.jobs[0].name) == ["slow.cl", "slow.cl"]'
}

@test "list: filters by target, name, key and age" {
	jitcctl list --json | holds '. == []'
	local key
	key=$(compile_k --json | jq -r .key)
	compile_k -o /dev/null --target gfx90a --name other.cl

	names() { jitcctl list --json "$@" | jq -r 'map(.name) | join(" ")'; }
	[ "$(names)" = "k.cl other.cl" ]
	[ "$(names --target gfx90a)" = other.cl ]
	[ "$(names --name 'k*')" = k.cl ]
	[ "$(names --key "${key^^}")" = k.cl ]
	[ "$(names --newer-than 1h)" = "k.cl other.cl" ]
	[ "$(names --older-than 1h)" = "" ]
	run -0 jitcctl list
	[[ ${lines[1]} == "${key:0:12} "*" gfx1030 "*" k.cl "*"-I include" ]]
}

@test "inspect: kernels, struct layouts, files and the binary, by key or by name" {
	local key
	key=$(compile_k --json -o k.elf | jq -r .key)
	jitcctl inspect "${key:0:6}" --json >entry.json
	holds --arg key "$key" '.key == $key and .options == "-I include" and (.outdated | not)
		and .kernels[0].position.line == 3 and .kernels[0].code_size > 0
		and .structs[0].size == 16 and .structs[0].fields[1].offset == 8' <entry.json
	holds 'any(.files[]; .path == "include/scale.h" and .kind == "file" and (.changed | not))' <entry.json
	run -0 jitcctl inspect k.cl
	[[ $output =~ kernel\ scale\ at\ k.cl:3.*weight\ +double\ +8\ +8.*include/scale.h ]]
	jitcctl inspect k.cl -o stored.elf
	cmp k.elf stored.elf
	counter_is entries 1
	run -2 jitcctl inspect absent.cl
}

@test "inspect: a name without its directory will do, unless another entry has just that name" {
	compile_k -o /dev/null --name kernels/k.cl
	jitcctl inspect k.cl --json | holds '.name == "kernels/k.cl"'
	run -2 jitcctl inspect .cl
	compile_k -o /dev/null
	compile_k -o /dev/null --name later/k.cl
	jitcctl inspect k.cl --json | holds '.name == "k.cl"'
}

@test "inspect: shows the entry's own code after its header has changed, and says that it has" {
	compile_k -o /dev/null
	echo '#define SCALE 7654321' >include/scale.h
	for form in --ir --optimized-ir; do
		run -0 jitcctl inspect k.cl $form
		[[ $output == *1234567* && $output != *7654321* ]]
	done
	(cd / && jitcctl inspect k.cl --assembly) | grep -q 0x12d687
	jitcctl inspect k.cl | grep -q 'include/scale.h .* has changed'

	compile_k -o /dev/null
	run -0 jitcctl inspect k.cl --ir
	[[ $output == *"2 entries match"*7654321* ]]
	run -0 jitcctl inspect k.cl --ir --id "$(jitcctl list --json | jq '.[0].id')"
	[[ $output == *1234567* ]]
}

@test "purge: removes only what is named, and nothing on a dry run or a slip" {
	local key
	key=$(compile_k --json | jq -r .key)
	for target in gfx90a gfx900 gfx906; do compile_k -o /dev/null --target $target; done

	run -2 jitcctl purge
	run -2 jitcctl purge --target ''
	run -2 jitcctl purge --older-than 30
	[[ $output == *"needs a unit"* ]]
	run -2 jitcctl purge "${key:0:1}"
	jitcctl purge --all --dry-run --json | holds '.entries == 4 and .dry_run'
	jitcctl purge --older-than 1h --json | holds '.entries == 0'
	jitcctl purge --older-than 9999w --json | holds '.entries == 0'
	counter_is entries 4

	run -0 jitcctl purge "$key"
	[[ $output == "Removed 1 entry "* ]]
	jitcctl purge --target gfx90a
	jitcctl list --json | holds 'map(.target) == ["gfx900", "gfx906"]'
	jitcctl purge --older-than 0 --target gfx900 --json | holds '.entries == 1'
	jitcctl purge --all
	counter_is entries 0
	compile_k --json | holds '.cache == "miss"'
}

@test "verify: finds a changed byte, exits with 3, and removes the entry" {
	compile_k -o /dev/null
	jitcctl verify --json | holds '[.entries, .damaged] == [1, 0]'
	stop_daemon
	LC_ALL=C sed -i s/amdhsa.kernels/amdhsa.Kernels/g cache/cache.db
	start_daemon

	run -3 jitcctl verify --dry-run
	[[ $output == *\ [1-9]" damaged" ]]
	run -3 jitcctl verify
	jitcctl verify --json | holds '[.entries, .damaged] == [0, 0]'
}

@test "a user sees and purges their own entries, and root everyone's" {
	needs_other_users
	chmod 666 socket
	compile_k -o /dev/null
	as_user 4242 jitcctl compile k.cl --target gfx90a -o /dev/null -- -I include

	as_user 4242 jitcctl list --json | holds 'map(.uid) == [4242]'
	as_user 4242 jitcctl stats --json | holds '.misses == 1'
	run -2 as_user 4242 jitcctl list --user root
	jitcctl stats --json | holds '.misses == 2 and .users.root.misses == 1'
	jitcctl list --user 4242 --json | holds 'map(.target) == ["gfx90a"]'
	jitcctl export own.jitc --json | holds '.entries == 1'
	as_user 4242 jitcctl purge --all
	jitcctl list --json | holds 'map(.uid) == [0]'
}

@test "targets and doctor: describe a working service, and doctor a broken one" {
	jitcctl targets --json | holds 'any(.targets[]; .name == "gfx1030" and .wave_size == 32)'
	jitcctl targets | grep -q '^gfx90a '
	run -0 jitcctl doctor
	[[ $output == *"$JITC_SOCKET"*"$JITC_CACHE_DIR"*seccomp*"trial kernel"* ]]

	restart_daemon --worker "$SCRATCH/absent-worker"
	run -3 jitcctl doctor
	[[ $output == *problem*absent-worker* ]]
	stop_daemon
	run -3 jitcctl doctor --json
	holds '(.ok | not) and .checks[0].status == "problem"' <<<"$output"
}

@test "explain: names the header, option, line or target that differs, and compiles nothing" {
	explain() { jitcctl explain k.cl --target gfx1030 --json "$@"; }
	explain | holds '.cache == "miss" and .reasons[0].cause == "new"'
	jitcctl compile k.cl --target gfx1030 -o /dev/null -- -I first -DN=1 -I include
	local options=(-- -I first -DN=1 -I include)

	explain "${options[@]}" | holds '.cache == "hit" and .nearest == .key and .reasons == []'
	explain -- -I first -DN=12 -I include |
		holds --arg text "the options changed: '-DN=12' now, and '-DN=1' then" \
			'.reasons == [{cause: "options_changed", text: $text}]'
	for spaced in '-I first -DN=1 -I include ' ' -I first  -DN=1 -I include'; do
		explain --options "$spaced" |
			holds --arg now "only in spacing, '$spaced' now" '.reasons[0].text | contains($now)'
	done
	explain --target gfx90a "${options[@]}" | holds '[.reasons[].cause] == ["target_changed"]'
	explain --name ./k.cl "${options[@]}" | holds '[.reasons[].cause] == ["name_changed"]'

	echo >>include/scale.h
	explain "${options[@]}" | holds '[.reasons[].text] == ["include/scale.h has changed"]'
	mkdir first
	touch first/scale.h
	sed -i s/weight/mass/ k.cl
	run -0 jitcctl explain k.cl --target gfx1030 "${options[@]}"
	[[ $output == *"would miss"*"source changed from line 2"*"first/scale.h has appeared"* ]]
	counter_is compiles 1
}

@test "explain and inspect: notice a new toolchain" {
	cp -r "$(own_rocm)" libs
	restart_daemon --device-libs "$SCRATCH/libs" --rebuild 0
	compile_k -o /dev/null
	rm libs/oclc_isa_version_900.bc
	restart_daemon

	jitcctl explain k.cl --target gfx1030 --json -- -I include |
		holds '[.reasons[].cause] == ["toolchain_changed"]'
	run -0 jitcctl inspect k.cl --ir
	[[ $output == *"compiler has changed"* ]]
}

@test "reproduce: a crash repeats from its directory alone" {
	run -2 jitcctl reproduce
	echo '#pragma clang __debug crash' >include/crash.h
	echo '#include <crash.h>' >>k.cl
	run -3 jitcctl compile k.cl --target gfx1030 -- -I "$PWD/include"
	[[ $output =~ jitcctl\ reproduce\ ([0-9a-f]+) ]]
	jitcctl list --failures --json | holds 'map(.name) == ["k.cl"]'
	jitcctl reproduce "${BASH_REMATCH[1]}" -o report
	run -2 jitcctl reproduce -o report
	rm -r include k.cl

	run -3 report/reproduce.sh
	[[ $output == *crash* ]]
	echo >"$(echo report/files/*-crash.h)"
	report/reproduce.sh -o fixed.elf
	[ -s report/fixed.elf ]
}

@test "reproduce: its index may be saved by any editor, and a path may end in a space" {
	echo '#define EXTRA 3' >'include/extra '
	echo '#include "include/extra "' >>k.cl
	compile_k -o k.elf
	jitcctl reproduce k.cl -o report
	rm -r include k.cl
	sed -i -e 's/$/ \t\r/' -e '1s/^/\xef\xbb\xbf# a note\r\n\r\n/' report/*.tsv
	report/reproduce.sh -o again.elf
	cmp k.elf report/again.elf
}

@test "reproduce: an entry with awkward names and every kind of input gives the same binary" {
	mkdir -p deep/er
	printf '#pragma once\nconstant int once = 5;\n' >$'include/it\'s 100%.h'
	echo '#define EXTRA 3' >extra.h
	printf '#include <%s>\n' "it's 100%.h" "../include/it's 100%.h" 'a=b.h' >>k.cl
	(cd deep/er && jitcctl compile ../../k.cl -t gfx1030 -o ../../k.elf --name '-$(touch ran).cl' \
		--header a=b.h=../../extra.h -- -I ../../include '-DX=`touch ran`')
	jitcctl reproduce '*.cl' -o report
	rm -r include deep extra.h k.cl

	report/reproduce.sh -o again.elf
	cmp k.elf report/again.elf
	[ ! -e report/ran ]
}
