PRELOAD := $(BUILD)/lib/jitc/libjitc-preload.so
PRELOAD_OBJECTS := $(call objects,$(wildcard client/dropin/preload/*.c) \
	client/dropin/core/image.c client/lib/events.c)

# The module is loaded into programs that have no sanitizer's runtime.
$(PRELOAD_OBJECTS): C_FLAGS += -fno-sanitize=all
$(PRELOAD): LDLIBS += -fno-sanitize=all

# An older glibc has dlopen() in libdl; see glibc.h. LTO would lose the versions that are set there.
$(PRELOAD_OBJECTS): override CFLAGS += -fno-lto
$(PRELOAD): LDLIBS += -Wl,--push-state,--no-as-needed -ldl -l:libdl.so.2 -Wl,--pop-state
$(PRELOAD): LDLIBS += -Wl,--version-script=client/dropin/preload/versions.map
$(PRELOAD): $(PRELOAD_OBJECTS) client/dropin/preload/versions.map
	$(LINK_SHARED)

all: $(PRELOAD)
INSTALLED += $(PRELOAD):$(LIBDIR)/jitc/$(notdir $(PRELOAD))
