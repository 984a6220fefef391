# The launcher is part of jitcctl, so that a hit loads no further library.
$(JITCCTL): $(call objects,$(wildcard client/dropin/exec/*.c client/dropin/core/*.c))
