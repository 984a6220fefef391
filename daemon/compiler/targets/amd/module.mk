AMD_BUILTINS := $(patsubst %,$(BUILD)/obj/%.bc,$(wildcard daemon/compiler/targets/amd/*.cl))
$(AMD_BUILTINS): TRIPLE := amdgcn-amd-amdhsa
$(BUILD)/obj/daemon/compiler/targets/amd/math.cl.bc: CL_FLAGS := -cl-no-stdinc -include opencl-c.h
$(BUILD)/obj/daemon/compiler/targets/amd/libraries.c.o: $(AMD_BUILTINS)
