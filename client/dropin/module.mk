# The core and every adapter are one library, so a process has one set of hooks and one connection.
DROPINS := $(BUILD)/lib/jitc/libjitc-dropins.so
DROPIN_SOURCES := $(filter-out client/dropin/preload/% client/dropin/exec/%,$(wildcard client/dropin/*/*.c))

# A compiler's imports point into the library, which must therefore never be unloaded.
$(DROPINS): LDLIBS += -Wl,-z,nodelete,-z,defs
$(DROPINS): $(call objects,$(DROPIN_SOURCES)) $$(CLIENT) $(PROTO)
	$(LINK_SHARED)

# A sanitizer would prevent a tail call; see hooked_dlsym().
$(call objects,client/dropin/core/hooks.c): C_FLAGS += -fno-sanitize=all
$(call objects,client/dropin/core/hooks.c): override CFLAGS += -O2

$(BUILD)/obj/client/ctl/modules.c.%: CPPFLAGS += -DJITC_LIBDIR='"$(LIBDIR)"' \
	-DJITC_LIBDIR_FROM_BINDIR='"$(shell realpath -ms --relative-to=$(BINDIR) $(LIBDIR))"'
$(BUILD)/obj/client/ctl/modules.c.o: $(BUILD)/obj/paths

NEEDED_HEADERS += CL/cl_layer.h
all: $(DROPINS)
INSTALLED += $(DROPINS):$(LIBDIR)/jitc/$(notdir $(DROPINS))
