# The binding and the frameworks' adapters. `jitcctl run` puts their folder on PYTHONPATH.
PYTHON_FILES := $(patsubst client/python/%,%,$(shell find client/python -name '*.py' -o -name py.typed))

$(BUILD)/lib/jitc/python/%: client/python/%
	$(call say,COPY) cp $< $@

all: $(addprefix $(BUILD)/lib/jitc/python/,$(PYTHON_FILES))
INSTALLED += $(foreach file,$(PYTHON_FILES),client/python/$(file):$(LIBDIR)/jitc/python/$(file))
