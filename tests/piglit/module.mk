PIGLIT_RUNNER := $(BUILD)/tests/tools/run-piglit

$(PIGLIT_RUNNER): $(call objects,$(wildcard tests/piglit/*.c)) $$(LAUNCH) $$(CLIENT) $(PROTO)
	$(LINK) -lm
test-programs: $(PIGLIT_RUNNER)
