SONAME := libjitc-client.so.0
CLIENT_OBJECTS := $(call objects,$(wildcard client/lib/*.c client/lib/batch/*.c))

# The archive is for jitc's own programs, which start faster with it and use its private calls.
CLIENT := $(BUILD)/obj/libclient.a
$(CLIENT): $(CLIENT_OBJECTS)
UNIT_ARCHIVES += $(CLIENT)

$(BUILD)/obj/client/lib/spawn.c.%: CPPFLAGS += -DJITC_BINDIR='"$(BINDIR)"'
$(call objects,client/lib/spawn.c client/lib/client.c): $(BUILD)/obj/paths

$(BUILD)/lib/$(SONAME): $(CLIENT_OBJECTS) $(PROTO) client/lib/exports.map
	$(LINK_SHARED) -Wl,-soname,$(SONAME),--version-script=client/lib/exports.map

$(BUILD)/lib/libjitc-client.so: $(BUILD)/lib/$(SONAME)
	@ln -sf $(SONAME) $@

$(BUILD)/lib/pkgconfig/jitc-client.pc: client/lib/jitc-client.pc.in $(BUILD)/obj/paths
	$(SUBSTITUTE)

all: $(BUILD)/lib/libjitc-client.so $(BUILD)/lib/pkgconfig/jitc-client.pc

INSTALLED += $(foreach file,$(SONAME) libjitc-client.so pkgconfig/jitc-client.pc, \
	$(BUILD)/lib/$(file):$(LIBDIR)/$(file))
INSTALLED += $(foreach header,proto/jitc-types.h $(filter-out %/jitc-types.h,$(wildcard client/include/*.h)), \
	$(header):$(INCLUDEDIR)/$(notdir $(header)))

$(BUILD)/tests/tools/silence: LDLIBS += -Wl,--wrap=poll
