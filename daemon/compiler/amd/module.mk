HSA_BUILTINS := $(BUILD)/obj/daemon/compiler/amd/hsa.cl.bc
$(HSA_BUILTINS): TRIPLE := amdgcn-amd-amdhsa
$(BUILD)/obj/daemon/compiler/amd/libraries.c.o: $(HSA_BUILTINS)
