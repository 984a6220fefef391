NVRTC_AUDIT := $(BUILD)/lib/jitc/libjitc-audit.so
NVRTC_DROPIN := $(BUILD)/lib/jitc/libjitc-nvrtc.so
AUDIT_OBJECTS := $(call objects,$(wildcard client/nvrtc/audit/*.c))

# The audit module has a C library of its own, out of reach of the program's sanitizer.
$(AUDIT_OBJECTS): C_FLAGS += -fno-sanitize=all
$(NVRTC_AUDIT): LDLIBS += -fno-sanitize=all
$(NVRTC_AUDIT): $(AUDIT_OBJECTS) $(call objects,client/observe/image.c)
	$(LINK_SHARED)

$(NVRTC_DROPIN): LDLIBS += $(DROPIN_LDLIBS)
$(NVRTC_DROPIN): $(call objects,$(wildcard client/nvrtc/*.c)) $$(OBSERVE) $$(CLIENT) $(PROTO)
	$(LINK_SHARED)

all: $(NVRTC_AUDIT) $(NVRTC_DROPIN)
INSTALL += $(foreach file,$(NVRTC_AUDIT) $(NVRTC_DROPIN),$(file):$(LIBDIR)/jitc/$(notdir $(file)))
