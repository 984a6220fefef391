OPENCL_LAYER := $(BUILD)/lib/jitc/libjitc-opencl.so

$(OPENCL_LAYER): LDLIBS += $(DROPIN_LDLIBS)
$(OPENCL_LAYER): $(call objects,$(wildcard client/dropin/opencl/*.c)) $$(OBSERVE) $$(CLIENT) $(PROTO)
	$(LINK_SHARED)

all: $(OPENCL_LAYER)
INSTALLED += $(OPENCL_LAYER):$(LIBDIR)/jitc/$(notdir $(OPENCL_LAYER))
