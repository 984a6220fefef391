AUDIT := $(BUILD)/lib/jitc/libjitc-audit.so
AUDIT_OBJECTS := $(call objects,$(wildcard client/dropin/core/audit/*.c))

# It has a C library of its own, out of reach of the program's sanitizer.
$(AUDIT_OBJECTS): C_FLAGS += -fno-sanitize=all
$(AUDIT): LDLIBS += -fno-sanitize=all
$(AUDIT): $(AUDIT_OBJECTS) $(call objects,client/dropin/core/image.c)
	$(LINK_SHARED)

all: $(AUDIT)
INSTALLED += $(AUDIT):$(LIBDIR)/jitc/$(notdir $(AUDIT))
