OBSERVER := $(BUILD)/lib/jitc/libjitc-observer.so
OBSERVER_OBJECTS := $(call objects,client/dropin/exec/observer/main.c \
	client/dropin/core/hooks.c client/dropin/core/image.c)

# The module is loaded into programs that have no sanitizer's runtime.
$(OBSERVER_OBJECTS): C_FLAGS += -fno-sanitize=all
$(OBSERVER): LDLIBS += -fno-sanitize=all -Wl,-z,defs
$(OBSERVER): $(OBSERVER_OBJECTS)
	$(LINK_SHARED)

all: $(OBSERVER)
INSTALLED += $(OBSERVER):$(LIBDIR)/jitc/$(notdir $(OBSERVER))
