# Which parts are built, and how a module finds what it is built with. It may use:
#   NEEDED_LIBRARIES += NAME      pkg-config's name; every source gets its headers
#   NEEDED_HEADERS += FILE        for a library that has no name there
#   NEEDED_PROGRAMS += NAME
#   $(call libs,NAME...)          the flags that link those libraries
#   $(call archives,NAME...)      the same, with their code linked in

PKG_CONFIG ?= pkg-config
-include $(BUILD)/portable/settings.mk
HOST_CPU := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

libs = $(shell $(PKG_CONFIG) --libs $(1))
archives = $(patsubst -l%,-l:lib%.a,$(call libs,$(1)))
library_variable = $(shell $(PKG_CONFIG) --variable=$(2) $(1) 2>/dev/null)
has_libraries = $(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo yes)
# The path of the first of these programs that is installed.
find_program = $(firstword $(shell for name in $(1); do command -v $$name; done))

# Each is yes or no. The remote and the manual are built if what they need is installed.
COMPILER ?= yes
SYSTEMD ?= yes
REMOTE_LIBRARIES := libcurl hiredis
REMOTE := $(or $(REMOTE),$(call has_libraries,$(REMOTE_LIBRARIES)),no)
MAN := $(or $(MAN),$(if $(call find_program,scdoc),yes,no))

PARTS := COMPILER SYSTEMD REMOTE MAN
$(foreach part,$(PARTS),$(if $(filter yes no,$($(part))),,$(error $(part) must be yes or no)))
# $(call with,PART,TEXT): TEXT if that part is built.
with = $(if $(filter yes,$($(1))),$(2))
LEFT_OUT_MODULES := $(if $(call with,COMPILER,1),,daemon/compiler/%) $(if $(call with,MAN,1),,man/%) \
	$(if $(call with,SYSTEMD,1),,systemd/%)
PACKAGE_GROUPS := build $(call with,COMPILER,compiler)

NEEDED_LIBRARIES :=
NEEDED_HEADERS :=
NEEDED_PROGRAMS :=

# This replaces itself with its value, so that pkg-config runs once.
LIBRARY_CPPFLAGS = $(eval LIBRARY_CPPFLAGS := $(patsubst -I%,-isystem %, \
	$(shell $(PKG_CONFIG) --cflags-only-I $(NEEDED_LIBRARIES) 2>/dev/null)))$(LIBRARY_CPPFLAGS)

.PHONY: packages-present
packages-present:
	@CC='$(CC) $(USER_CPPFLAGS) $(LIBRARY_CPPFLAGS)' PKG_CONFIG='$(PKG_CONFIG)' scripts/check-needs \
		'$(NEEDED_PROGRAMS)' '$(NEEDED_LIBRARIES)' '$(NEEDED_HEADERS)' $(PACKAGE_GROUPS)
