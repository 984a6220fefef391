AMD_BUILTINS := $(patsubst %,$(BUILD)/obj/%.bc,$(wildcard daemon/compiler/targets/amd/*.cl))
$(AMD_BUILTINS): TRIPLE := amdgcn-amd-amdhsa
$(filter-out %/hsa.cl.bc,$(AMD_BUILTINS)): CL_FLAGS = $(BUILTINS_FLAGS)
$(BUILD)/obj/daemon/compiler/targets/amd/libraries.c.o: $(AMD_BUILTINS)
