DAEMON_FOLDERS := daemon/server daemon/lookup daemon/jobs

$(BUILD)/obj/daemon/config.c.%: CPPFLAGS += -DJITC_CONFIG='"$(SYSCONFDIR)/jitc/jitcd.conf"'
$(BUILD)/obj/daemon/config.c.o: $(BUILD)/obj/paths

$(BUILD)/bin/jitcd: LDLIBS += -luv -lsystemd -linih $(CACHE_LIBS)
$(BUILD)/bin/jitcd: $(call objects,$(wildcard daemon/*.c $(addsuffix /*.c,$(DAEMON_FOLDERS)))) \
		$$(REMOTE_CLIENT) $$(CACHE) $(PROTO)
	$(LINK)

all: $(BUILD)/bin/jitcd
INSTALLED += $(BUILD)/bin/jitcd:$(BINDIR)/jitcd
