# Checks of what `make dist` makes.

# artifact PATTERN: prints the path of the newest.
artifact() { find "$JITC_BUILD/dist" -maxdepth 1 -name "jitc-$1" -printf '%T@ %p\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-; }

binaries_in() { find "$1" -type f -exec sh -c 'for file; do readelf -h "$file" >/dev/null 2>&1 && echo "$file"; done; true' sh {} +; }

needs_only_old_glibc() {
	binaries_in "$1" | xargs readelf -W --dyn-syms | grep -o '@GLIBC_[0-9A-Z_.]*' | sort -uV >versions
	[ -s versions ]
	[ "$({ cat versions && echo @GLIBC_2.28; } | sort -V | tail -n 1)" = @GLIBC_2.28 ]
}

# What is loaded into a user's process needs only glibc, and exports nothing of the libraries in it.
guests_bring_nothing() {
	local guests
	mapfile -t guests < <(find "$1" -type f -regex '.*\.so[.0-9]*' ! -path '*/private/*')
	((${#guests[@]} >= 4))
	readelf -d "${guests[@]}" >dynamic
	run -1 grep -P 'NEEDED.*\[(?!lib(c|m|dl|pthread|jitc-client)\.so|ld-linux)' dynamic
	nm -D --defined-only "${guests[@]}" >exports
	run -1 grep -E ' _?(nettle_|msgpack_|ZSTD|XXH|json_)' exports
}
