JITCCTL := $(BUILD)/bin/jitcctl

$(JITCCTL): $(call objects,$(wildcard client/ctl/*.c client/ctl/*/*.c)) $$(CLIENT) $(PROTO)
	$(LINK)
$(JITCCTL): LDLIBS += $(call libs,jansson libzstd)
NEEDED_LIBRARIES += jansson

all: $(JITCCTL)
INSTALLED += $(JITCCTL):$(BINDIR)/jitcctl

$(BUILD)/tests/unit/kept_tree: $(call objects,client/ctl/keep/tree.c)
