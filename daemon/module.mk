DAEMON_FOLDERS := daemon/server daemon/lookup daemon/jobs

$(BUILD)/obj/daemon/config.c.%: CPPFLAGS += -DJITC_CONFIG='"$(SYSCONFDIR)/jitc/jitcd.conf"'
$(BUILD)/obj/daemon/config.c.o: $(BUILD)/obj/paths

NEEDED_LIBRARIES += libuv
$(BUILD)/bin/jitcd: LDLIBS += $(call libs,libuv) $(CACHE_LIBS)
$(BUILD)/bin/jitcd: $(call objects,$(wildcard daemon/*.c $(addsuffix /*.c,$(DAEMON_FOLDERS)))) \
		$$(REMOTE_CLIENT) $$(CACHE) $(PROTO)
	$(LINK)

all: $(BUILD)/bin/jitcd
INSTALLED += $(BUILD)/bin/jitcd:$(BINDIR)/jitcd
# Not into $(SYSCONFDIR), where an install would overwrite the administrator's own.
INSTALLED += systemd/jitcd.conf:$(DATADIR)/jitc/jitcd.conf

DAEMON_UNIT_TESTS := $(addprefix $(BUILD)/tests/unit/,job scheduler hot_index)
$(DAEMON_UNIT_TESTS): $(call objects,daemon/user.c daemon/loop.c)
$(DAEMON_UNIT_TESTS): LDLIBS += $(call libs,libuv)
$(BUILD)/tests/unit/job: $(call objects,daemon/wait_list.c \
	$(addprefix daemon/jobs/,job.c scheduler.c inclusions.c input.c))
$(BUILD)/tests/unit/job: LDLIBS += -Wl,--wrap=clock_gettime,--wrap=loop_start_timer
$(BUILD)/tests/unit/scheduler: $(call objects,daemon/jobs/scheduler.c)
$(BUILD)/tests/unit/hot_index: $(call objects,daemon/lookup/hot_index.c daemon/lookup/shared_memory.c)
