# Picks the Vulkan driver of a test or a benchmark, with the driver's own cache off.

# Some releases have the architecture in a manifest's name.
use_mesa() {
	VK_DRIVER_FILES=$(find /usr/share/vulkan/icd.d -name "$1_icd.json" -o -name "$1_icd.$HOSTTYPE.json" | grep .) ||
		skip "Mesa's Vulkan drivers are not installed"
	export VK_DRIVER_FILES MESA_SHADER_CACHE_DISABLE=true
}

# RADV compiles real pipelines for a GPU that it is told to assume, and cannot run them.
use_radv() {
	use_mesa radeon
	export RADV_FORCE_FAMILY=navi21
}

# The RADV of Debian 12 has no cache at all once pipeline libraries are turned on.
use_newer_radv() {
	"$ROOT/scripts/fetch-radv" "$CORPUS/radv"
	use_radv
	export VK_DRIVER_FILES=$CORPUS/radv/radv.json LD_LIBRARY_PATH=$CORPUS/radv/lib
}

use_lavapipe() { use_mesa lvp; }

use_nvidia() { export __GL_SHADER_DISK_CACHE=0; }

# with_driver_cache FOLDER COMMAND...
with_driver_cache() {
	mkdir -p "$1"
	MESA_SHADER_CACHE_DISABLE=false MESA_SHADER_CACHE_DIR=$1 __GL_SHADER_DISK_CACHE=1 \
		__GL_SHADER_DISK_CACHE_PATH=$1 __GL_SHADER_DISK_CACHE_SKIP_CLEANUP=1 "${@:2}"
}
