AMD_BUILTINS := $(patsubst %,$(BUILD)/obj/%.bc,$(wildcard daemon/compiler/amd/*.cl))
$(AMD_BUILTINS): TRIPLE := amdgcn-amd-amdhsa
$(BUILD)/obj/daemon/compiler/amd/math.cl.bc: CL_FLAGS := -cl-no-stdinc -include opencl-c.h
$(BUILD)/obj/daemon/compiler/amd/libraries.c.o: $(AMD_BUILTINS)
