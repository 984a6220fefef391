# What jitcd needs to talk to jitc-remote, and to check its settings.
REMOTE_WIRE := $(call objects,cache/remote/wire.c cache/remote/settings.c)
REMOTE_PROGRAM := $(BUILD)/libexec/jitc/jitc-remote

$(REMOTE_PROGRAM): $(call objects,$(wildcard cache/remote/*.c cache/remote/*/*.c)) $(PROTO)
	$(LINK)
$(REMOTE_PROGRAM): LDLIBS += $(call libs,$(REMOTE_LIBRARIES) jansson libzstd)

ifeq ($(REMOTE),yes)
NEEDED_LIBRARIES += $(REMOTE_LIBRARIES)
all: $(REMOTE_PROGRAM)
INSTALLED += $(REMOTE_PROGRAM):$(LIBEXECDIR)/jitc-remote
endif

$(BUILD)/tests/unit/seal $(BUILD)/tests/fuzz/seal: $(call objects,cache/remote/seal.c)
$(BUILD)/tests/unit/secrets: $(call objects,cache/remote/secrets.c)
$(BUILD)/tests/unit/compatibility: $(call objects,cache/remote/seal.c)
$(BUILD)/tests/unit/compatibility: LDLIBS += $(call libs,jansson)
$(BUILD)/tests/unit/aws: $(call objects,cache/remote/settings.c \
	$(addprefix cache/remote/s3/,bucket.c credential_process.c profile.c))
$(BUILD)/tests/unit/aws: LDLIBS += $(call libs,jansson)
