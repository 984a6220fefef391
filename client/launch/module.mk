LAUNCH_SONAME := libjitc-launch.so.0
LAUNCH_OBJECTS := $(call objects,$(wildcard client/launch/*.c))

LAUNCH := $(BUILD)/obj/liblaunch.a
$(LAUNCH): $(LAUNCH_OBJECTS)
$(BUILD)/bin/jitcctl: $(LAUNCH)
UNIT_ARCHIVES += $(LAUNCH)

$(BUILD)/lib/$(LAUNCH_SONAME): $(filter-out %/values.c.o,$(LAUNCH_OBJECTS)) \
		$(BUILD)/lib/libjitc-client.so
	$(LINK_SHARED) -Wl,-soname,$(LAUNCH_SONAME),-rpath,'$$ORIGIN' -L$(@D) -ljitc-client

$(BUILD)/lib/libjitc-launch.so: $(BUILD)/lib/$(LAUNCH_SONAME)
	@ln -sf $(LAUNCH_SONAME) $@

all: $(BUILD)/lib/libjitc-launch.so
INSTALLED += $(foreach file,$(LAUNCH_SONAME) libjitc-launch.so,$(BUILD)/lib/$(file):$(LIBDIR)/$(file))
