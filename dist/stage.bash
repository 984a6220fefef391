# What pack-wheel and pack-tarball share: they make an installed tree need only glibc 2.28.
# Their arguments are BUILD ARCH VERSION.
set -euo pipefail
umask 022

BUILD=$(realpath "$1") ARCH=$2
# shellcheck disable=SC2034 # for those scripts
VERSION=$3
SOURCE=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
PORTABLE=$BUILD/portable
TREE=$BUILD/stage/opt/jitc
PRIVATE=$TREE/libexec/jitc/private
LICENSES=$BUILD/stage/licenses
PATH=$PORTABLE/tools/bin:$PATH
BINUTILS=$ARCH-conda-linux-gnu

die() { echo "${0##*/}: $*" >&2 && exit 1; }

# take_license PACKAGE'S RECORD: from conda's cache, which is where packages keep their licences.
take_license() {
	local folder texts
	folder=$LICENSES/$(jq -r '.name + "-" + .version' "$1")
	mkdir -p "$folder"
	jq -r '"\(.license)\n\(.url | sub(".*/conda-forge/"; "conda-forge: "))"' "$1" >"$folder/PACKAGE"
	texts=$(jq -r .extracted_package_dir "$1")
	if [ -d "$texts/info/licenses" ]; then texts+=/info/licenses; else texts+=/share/licenses; fi
	cp -rLf "$texts/." "$folder"
}

# take_licenses ENVIRONMENT PACKAGE...
take_licenses() {
	local package
	for package in "${@:2}"; do take_license "$PORTABLE/$1/conda-meta/$package"-[0-9]*.json; done
}

# Debian's archives are linked in, and their notices refer to base-files for the full texts.
take_own_licenses() {
	local notice
	mkdir -p "$LICENSES/debian"
	cp "$SOURCE/LICENSE" "$LICENSES"
	cp -L "$PORTABLE"/debian/usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-3} "$LICENSES/debian"
	cp "$PORTABLE/debian/.packages" "$LICENSES/debian/PACKAGES"
	for notice in "$PORTABLE"/debian/usr/share/doc/*/copyright; do
		cp "$notice" "$LICENSES/debian/$(basename "$(dirname "$notice")")"
	done
}

# The copy is the one in conda's cache. The installed one has this build's folder written into it,
# and would look there, on any machine, for its settings and plug-ins.
take_library() {
	local file record
	[ ! -e "$PRIVATE/$1" ] || return 0
	file=$(realpath -e --relative-to="$PORTABLE/libraries" "$PORTABLE/libraries/lib/$1")
	record=$(grep -lF "\"$file\"" "$PORTABLE"/libraries/conda-meta/*.json | head -n 1)
	install -D "$(jq -r .extracted_package_dir "$record")/$file" "$PRIVATE/$1"
	take_license "$record"
	make_portable "$PRIVATE/$1"
}

is_glibc() { [[ $1 =~ ^(lib(c|m|dl|rt|pthread|resolv|util)|ld-linux.*)\.so\.[0-9]$ ]]; }

check_glibc_version() {
	local newest
	newest=$({ echo GLIBC_2.28 && "$BINUTILS-readelf" -V "$1"; } | grep -o 'GLIBC_[0-9A-Z_.]*' | sort -V | tail -n 1)
	[ "$newest" = GLIBC_2.28 ] || die "$1 needs $newest"
}

# An RPATH comes before LD_LIBRARY_PATH, so the user's libraries never stand in for ours.
make_portable() {
	local library folder=
	for library in $(patchelf --print-needed "$1"); do
		if [[ $library == libjitc-* ]]; then
			folder=$(dirname "$(find "$TREE" -name "$library")")
		elif ! is_glibc "$library"; then
			[[ $1 == "$PRIVATE"/* || $1 != *.so* ]] || die "$1 would bring $library into a user's process"
			take_library "$library"
			folder=$PRIVATE
		fi
	done
	check_glibc_version "$1"
	"$BINUTILS-strip" --strip-unneeded "$1"
	patchelf --remove-rpath "$1"
	[ -z "$folder" ] ||
		patchelf --force-rpath --set-rpath "\$ORIGIN/$(realpath --relative-to="${1%/*}" "$folder")" "$1"
}

make_tree_portable() {
	local files file
	take_own_licenses
	mapfile -t files < <(find "$TREE" -type f)
	for file in "${files[@]}"; do
		! cmp -s -n 4 "$file" <(printf '\177ELF') || make_portable "$file"
	done
}
