$(BUILD)/tests/tools/opencl-probe: LDLIBS += -lOpenCL

DISGUISE := $(BUILD)/tests/tools/libdisguise.so
$(DISGUISE): $(call objects,tests/dropins/disguise.c)
	$(LINK_SHARED)
test-programs: $(DISGUISE)

.PHONY: piglit-api
piglit-api: corpus
	@tests/dropins/fetch-piglit-api $(CORPUS)/piglit-api
check check-long: piglit-api
