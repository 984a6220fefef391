PRELOAD := $(BUILD)/lib/jitc/libjitc-preload.so
PRELOAD_OBJECTS := $(call objects,$(wildcard client/dropin/preload/*.c) \
	client/dropin/core/image.c client/lib/events.c)

# The module is loaded into programs that have no sanitizer's runtime.
$(PRELOAD_OBJECTS): C_FLAGS += -fno-sanitize=all
$(PRELOAD): LDLIBS += -fno-sanitize=all
$(PRELOAD): $(PRELOAD_OBJECTS)
	$(LINK_SHARED)

all: $(PRELOAD)
INSTALLED += $(PRELOAD):$(LIBDIR)/jitc/$(notdir $(PRELOAD))
