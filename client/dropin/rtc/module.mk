NVRTC_DROPIN := $(BUILD)/lib/jitc/libjitc-nvrtc.so

$(NVRTC_DROPIN): LDLIBS += $(DROPIN_LDLIBS)
$(NVRTC_DROPIN): $(call objects,$(wildcard client/dropin/rtc/*.c)) $$(OBSERVE) $$(CLIENT) $(PROTO)
	$(LINK_SHARED)

all: $(NVRTC_DROPIN)
INSTALLED += $(NVRTC_DROPIN):$(LIBDIR)/jitc/$(notdir $(NVRTC_DROPIN))
