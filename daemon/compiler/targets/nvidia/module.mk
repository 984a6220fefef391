$(BUILD)/obj/daemon/compiler/targets/nvidia/backend.c.o: $(BUILD)/obj/daemon/compiler/targets/nvidia/builtins.cl.bc
