# What the OpenCL layer and the NVRTC drop-in share.
OBSERVE := $(BUILD)/obj/libobserve.a
$(OBSERVE): $(call objects,$(wildcard client/dropin/core/*.c))

# A sanitizer's runtime can serve neither the audit module nor a tail call; see hooked_dlsym().
$(call objects,client/dropin/core/image.c client/dropin/core/hooks.c): C_FLAGS += -fno-sanitize=all
$(call objects,client/dropin/core/hooks.c): override CFLAGS += -O2

# A compiler's imports point into a module, which must therefore never be unloaded.
DROPIN_LDLIBS := -Wl,-z,nodelete,-z,defs

$(BUILD)/obj/client/ctl/commands/run.c.%: CPPFLAGS += -DJITC_LIBDIR='"$(LIBDIR)"'
$(BUILD)/obj/client/ctl/commands/run.c.o: $(BUILD)/obj/paths
