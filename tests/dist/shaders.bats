#!/usr/bin/env bats
# The tarball's shaderc and SPIRV-Tools are current, so it may call no shader too new.
load ../e2e/helpers
load artifacts

@test "the tarball takes Vulkan 1.4, and the shaders that need current libraries" {
	tar -xf "$(artifact '*-x86_64.tar.xz')"
	JITC_BUILD=$(echo "$PWD"/jitc-*)
	PATH=$JITC_BUILD/bin:$PATH
	start_daemon
	printf '#version 450\nvoid main() {}\n' >empty.comp
	jitcctl compile empty.comp --target spirv -- --target-env=vulkan1.4
	"$BATS_ROOT/bin/bats" --print-output-on-failure "$ROOT/tests/full/new-shaders.bats"
}
