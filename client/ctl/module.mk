JITCCTL := $(BUILD)/bin/jitcctl

$(JITCCTL): $(call objects,$(wildcard client/ctl/*.c)) $$(CLIENT) $(PROTO)
	$(LINK)
$(JITCCTL): LDLIBS += -ljansson

all: $(if $(CLIENT),$(JITCCTL))
INSTALL += $(JITCCTL):$(BINDIR)/jitcctl
