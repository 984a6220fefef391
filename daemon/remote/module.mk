REMOTE_CLIENT := $(BUILD)/obj/libremote.a
$(REMOTE_CLIENT): $(call objects,$(wildcard daemon/remote/*.c)) $(REMOTE_WIRE)

$(BUILD)/tests/unit/lease_quota: $(call objects,daemon/remote/lease_quota.c daemon/loop.c)
$(BUILD)/tests/unit/lease_quota: LDLIBS += $(call libs,libuv)
