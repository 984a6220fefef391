CACHE := $(BUILD)/obj/libcache.a
NEEDED_LIBRARIES += sqlite3 libxxhash libzstd
CACHE_LIBS = $(call libs,sqlite3 libxxhash libzstd)
$(CACHE): $(call objects,$(wildcard cache/*.c cache/store/*.c))

UNIT_ARCHIVES += $(CACHE)
UNIT_LIBS += $(CACHE_LIBS)
$(BUILD)/tests/unit/store: LDLIBS += -Wl,--wrap=clock_gettime

.PHONY: bench-sharing
bench-run: bench-sharing
bench-sharing: corpus
	@bats tests/bench/sharing.bats
