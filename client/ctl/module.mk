JITCCTL := $(BUILD)/bin/jitcctl

$(JITCCTL): $(call objects,$(wildcard client/ctl/*.c client/ctl/commands/*.c)) $$(CLIENT) $(PROTO)
	$(LINK)
$(JITCCTL): LDLIBS += -ljansson -lzstd

all: $(JITCCTL)
INSTALLED += $(JITCCTL):$(BINDIR)/jitcctl
