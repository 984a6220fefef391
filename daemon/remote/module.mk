REMOTE_CLIENT := $(BUILD)/obj/libremote.a
$(REMOTE_CLIENT): $(call objects,$(wildcard daemon/remote/*.c)) $(REMOTE_WIRE)

$(BUILD)/tests/unit/lease_quota: $(call objects,daemon/remote/lease_quota.c daemon/loop.c)
$(BUILD)/tests/unit/lease_quota: LDLIBS += $(call libs,libuv)

$(BUILD)/tests/bench/nodes: $(call objects,$(wildcard daemon/remote/*.c) daemon/loop.c daemon/peer.c) \
	$$(REMOTE_WIRE)
$(BUILD)/tests/bench/nodes: LDLIBS += $(call libs,libuv)

.PHONY: bench-read-ahead bench-nodes
bench-run: bench-read-ahead bench-nodes
bench-read-ahead bench-nodes: bench-%: all test-programs
	@bats tests/bench/$*.bats
