$(BUILD)/tests/tools/opencl-probe: LDLIBS += -lOpenCL

DISGUISE := $(BUILD)/tests/tools/libdisguise.so
$(DISGUISE): $(call objects,tests/dropins/disguise.c)
	$(LINK_SHARED)

MOCK_NVRTC := $(BUILD)/tests/tools/libnvrtc-mock.so
$(BUILD)/obj/tests/dropins/mock_nvrtc.c.%: C_FLAGS += -fvisibility=default -Wno-missing-prototypes
$(MOCK_NVRTC): $(call objects,tests/dropins/mock_nvrtc.c)
	$(LINK_SHARED) -Wl,-soname,$(@F)

MOCK_HIP := $(BUILD)/tests/tools/libamdhip64-mock.so
$(BUILD)/obj/tests/dropins/mock_hip.c.%: C_FLAGS += -fvisibility=default -Wno-missing-prototypes
$(MOCK_HIP): $(call objects,tests/dropins/mock_hip.c)
	$(LINK_SHARED) -Wl,-soname,libamdhip64.so

test-programs: $(DISGUISE) $(MOCK_NVRTC) $(MOCK_HIP)

.PHONY: piglit-api
piglit-api: corpus
	@tests/dropins/fetch-piglit-api $(CORPUS)/piglit-api
check check-long: piglit-api

.PHONY: bench-dropins bench-dropins-gpu
bench-run: bench-dropins
bench-dropins: all test-programs corpus
	@tests/bench/dropins.sh $(ROWS)
	@$(if $(ROWS),,tests/bench/first-run.sh)

check-gpu: bench-dropins-gpu
bench-dropins-gpu: all test-programs corpus
	@tests/bench/dropins.sh nvrtc nvidia-opencl
