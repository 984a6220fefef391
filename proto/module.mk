PROTO := $(BUILD)/obj/libproto.a
$(PROTO): $(call objects,$(wildcard proto/*/*.c))

# msgpack-c had the shorter name before its version 6.
MSGPACK := $(if $(call has_libraries,msgpack-c),msgpack-c,msgpack)
NEEDED_LIBRARIES += nettle $(MSGPACK)
NEEDED_HEADERS += uthash.h

# Linked in, so that the client library brings no dependency into a driver's process.
PROTO_LIBS = $(call archives,nettle $(MSGPACK))
