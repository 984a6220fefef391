#!/usr/bin/env bats
# jitcctl export, import and warm: filling a cache ahead of time.
load ctl

@test "export and import: another store hits with the same bytes, and still checks headers" {
	compile_k -o first.elf
	compile_k -o /dev/null --target gfx90a
	jitcctl export all.jitc --json | holds '.entries == 2'
	jitcctl export - --target gfx1030 >one.jitc

	restart_daemon --cache-dir "$SCRATCH/second"
	jitcctl import - --json <one.jitc | holds '. == {entries: 1, outdated: 0}'
	compile_k -o second.elf --json | holds '.cache == "hit"'
	cmp first.elf second.elf
	jitcctl import all.jitc
	jitcctl stats --json | holds '.entries == 2 and .compiles == 0'
	echo >>include/scale.h
	compile_k --json | holds '.cache == "miss"'
}

@test "export: sources go along only when asked for" {
	compile_k -o /dev/null
	jitcctl export bare.jitc
	jitcctl export full.jitc --with-sources
	jitcctl purge --all

	jitcctl import bare.jitc
	run -2 jitcctl reproduce k.cl -o bare
	[[ $output == *"without its source"* ]]
	jitcctl inspect k.cl | grep -q 'kernel scale'
	jitcctl purge --all
	jitcctl import full.jitc
	jitcctl reproduce k.cl -o full
	cmp k.cl full/source-k.cl
}

@test "export: a failure leaves the earlier bundle, and nothing else" {
	mkdir out
	echo earlier >out/k.jitc
	run -3 jitcctl export /dev/full
	run -2 on_terminal 'jitcctl export -'
	stop_daemon
	run -3 jitcctl export out/k.jitc
	[[ $(ls out) == k.jitc && $(cat out/k.jitc) == earlier ]]
}

@test "import: refuses what is not a whole bundle, and says how far it got" {
	compile_k -o /dev/null
	jitcctl export k.jitc
	jitcctl purge --all
	run -2 jitcctl import k.cl
	[[ $output == *"k.cl: "*bundle* ]]
	run -2 jitcctl import absent.jitc
	head -c 500 k.jitc >short.jitc
	run -2 jitcctl import short.jitc
	[[ $output == *"0 entries were imported"* ]]
	counter_is entries 0
}

@test "import: fails if the store could not keep the entries" {
	compile_k -o /dev/null
	jitcctl export k.jitc
	restart_daemon --cache-dir "$SCRATCH/small" --max-size 1K
	run -3 jitcctl import k.jitc
	[[ $output == *"could not keep"* ]]
}

@test "a pattern selects the same entries to list, export and purge" {
	for name in a.cl b.cl 'c\d.cl'; do
		cp k.cl "$name"
		jitcctl compile "$name" --target gfx1030 -- -I include
	done
	jitcctl explain 'c\d.cl' --target gfx1030 -- -I include -DNEW | grep -q options
	jitcctl list --name '[!a]*' --json | holds 'length == 2'
	jitcctl export some.jitc --name '[!a]*' --json | holds '.entries == 2'
	jitcctl purge --name '[!a]*'
	jitcctl list --json | holds 'map(.name) == ["a.cl"]'
}

@test "warm: a directory for two targets, after which compile hits" {
	mkdir -p kernels/more kernels/.git
	cp k.cl kernels/a.cl
	cp k.cl kernels/more/b.cl
	cp k.cl kernels/.git/c.cl
	jitcctl warm kernels/ --target gfx1030,gfx90a --json -- -I include |
		holds '. == {requests: 4, hits: 0, compiled: 4, rejected: 0, failed: 0}'
	jitcctl compile kernels/more/b.cl --target gfx90a --json -- -I include | holds '.cache == "hit"'

	run -0 on_terminal 'jitcctl warm kernels -t gfx1030 -t gfx90a -j 1 -- -I include'
	[[ $output == *"[###############               ] 2/4"*"4 already cached"* ]]
	run -2 jitcctl warm kernels --target gfx1030,gfx9999
	[[ ${#lines[@]} == 1 && $output == *gfx9999* ]]
}

@test "warm: a manifest with a BOM and CRLF, whose paths start from its own directory" {
	echo nonsense >bad.cl
	printf '\xef\xbb\xbfk.cl\t-I include\r\n# a note\r\n\r\nbad.cl\r\nlabel\tk.cl\t-Iinclude -w\r\n' >list.tsv
	run -1 env -C / jitcctl warm "$PWD/list.tsv" --target gfx1030
	[[ $output == *"bad.cl for gfx1030: rejected"*nonsense*"2 compiled"*"1 rejected"* ]]
	compile_k --json | holds '.cache == "hit"'

	echo 'k.cl -I include' >spaces.txt
	run -2 jitcctl warm spaces.txt --target gfx1030
	[[ $output == *spaces.txt:1:*tab* ]]
}

@test "warm: blanks and comments in a manifest do not change a row's key" {
	echo 'kernel void k(void) {}' >plain.cl
	compile_k -o /dev/null
	jitcctl compile plain.cl --target gfx1030
	jitcctl compile plain.cl --target gfx1030 --options '-DA="x # y" -DB=\ '
	printf '%b\n' 'k.cl\t-I include ' 'k.cl\t-I include\t' ' k.cl \t -I include \t \r' \
		'label\tk.cl\t-I include\t\t' 'k.cl\t-I include # why' 'k.cl\t-I include\t#why' '  # a note' \
		'plain.cl ' 'plain.cl\t\t' 'label\tplain.cl\t' "it's\\tplain.cl # why" \
		'plain.cl\t-DA="x # y" -DB=\\  ' >list.tsv
	jitcctl warm list.tsv --target gfx1030 --json | holds '.requests == 11 and .hits == 11'
}
