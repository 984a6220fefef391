MANDIR ?= $(DATADIR)/man
NEEDED_PROGRAMS += scdoc
MAN_PAGES := $(patsubst %.scd,$(BUILD)/%,$(wildcard man/*.scd))

$(BUILD)/man/%: man/%.scd $(BUILD)/obj/paths
	$(call say,MAN) sed $(PATH_EDITS) $< | scdoc >$@

all: $(MAN_PAGES)
INSTALLED += $(foreach page,$(MAN_PAGES), \
	$(page):$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))
