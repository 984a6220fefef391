# systemd searches both of these under /usr and /usr/local, and the second under ~/.local too.
SYSTEM_UNITDIR ?= $(PREFIX)/lib/systemd/system
USER_UNITDIR ?= $(DATADIR)/systemd/user

$(BUILD)/systemd/%: systemd/%.in $(BUILD)/obj/paths
	$(SUBSTITUTE)

units_in = $(wildcard systemd/$(1)/*.socket) $(patsubst %.in,$(BUILD)/%,$(wildcard systemd/$(1)/*.in))
all: $(call units_in,system) $(call units_in,user)

INSTALLED += $(foreach unit,$(call units_in,system),$(unit):$(SYSTEM_UNITDIR)/$(notdir $(unit)))
INSTALLED += $(foreach unit,$(call units_in,user),$(unit):$(USER_UNITDIR)/$(notdir $(unit)))
