REMOTE_CLIENT := $(BUILD)/obj/libremote.a
$(REMOTE_CLIENT): $(call objects,$(wildcard daemon/remote/*.c)) $(REMOTE_WIRE)
