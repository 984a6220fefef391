$(BUILD)/obj/libharness.a: $(call objects,tests/support/harness.c)
UNIT_ARCHIVES += $(BUILD)/obj/libharness.a

# This one sees file times as a coarse clock would have made them.
$(BUILD)/tests/tools/headers: LDLIBS += -Wl,--wrap=fstatat64,--wrap=fstat64

$(BUILD)/tests/unit/proto: $(call objects,daemon/resources.c)
$(BUILD)/tests/unit/proto: LDLIBS += $(call libs,libuv)

$(BUILD)/tests/bench/hits: LDLIBS += -lz

.PHONY: bench-hits
bench-run: bench-hits
bench-hits: all $(BUILD)/tests/bench/hits corpus
	@tests/bench/hits.sh
