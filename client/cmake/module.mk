CMAKE_FILES := $(patsubst client/cmake/%.in,cmake/jitc/%,$(wildcard client/cmake/*.in))

$(BUILD)/lib/cmake/jitc/%: client/cmake/%.in $(BUILD)/obj/paths
	$(SUBSTITUTE)

all: $(addprefix $(BUILD)/lib/,$(CMAKE_FILES))
INSTALLED += $(foreach file,$(CMAKE_FILES),$(BUILD)/lib/$(file):$(LIBDIR)/$(file))
