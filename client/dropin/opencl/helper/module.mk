# The helper is beside the layer, which finds it there.
OPENCL_HELPER := $(BUILD)/lib/jitc/jitc-opencl-helper

$(BUILD)/obj/libdropins.a: $(call objects,$(DROPIN_SOURCES))
$(OPENCL_HELPER): $(call objects,$(wildcard client/dropin/opencl/helper/*.c)) \
	$(BUILD)/obj/libdropins.a $$(CLIENT) $(PROTO)
	$(LINK)

all: $(OPENCL_HELPER)
INSTALLED += $(OPENCL_HELPER):$(LIBDIR)/jitc/$(notdir $(OPENCL_HELPER))
