PROTO := $(BUILD)/obj/libproto.a
$(PROTO): $(call objects,$(wildcard proto/*/*.c))

# Linked in, so that the client library brings no dependency into a driver's process.
PROTO_LIBS := -l:libnettle.a -l:libmsgpackc.a
