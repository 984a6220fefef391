REMOTE_CLIENT := $(BUILD)/obj/libremote.a
$(REMOTE_CLIENT): $(call objects,$(wildcard daemon/remote/*.c)) $(REMOTE_WIRE)

$(BUILD)/tests/unit/turns: $(call objects,daemon/remote/turns.c daemon/loop.c)
$(BUILD)/tests/unit/turns: LDLIBS += -luv
