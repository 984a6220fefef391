$(BUILD)/obj/daemon/compiler/nvidia/backend.c.o: $(BUILD)/obj/daemon/compiler/nvidia/builtins.cl.bc
