# tests/gpu/NAME.bats needs a GPU, and gets its target, such as sm_90 or gfx1100, in $TARGET.
LAUNCH_EXAMPLE := $(BUILD)/examples/launch-cuda

# Not part of `all`: it links with NVIDIA's driver.
$(BUILD)/obj/client/examples/launch-cuda.c.%: CPPFLAGS += -I client/include
$(LAUNCH_EXAMPLE): $(call objects,client/examples/launch-cuda.c) $$(CLIENT) $(PROTO)
	$(LINK) -l:libcuda.so.1

$(BUILD)/tests/tools/nvidia-opencl: $(call objects,tests/gpu/nvidia-opencl.c) $$(CLIENT) $(PROTO)
	$(LINK) -lOpenCL
test-programs: $(BUILD)/tests/tools/nvidia-opencl

$(BUILD)/tests/tools/compare-with-nvrtc: $(call objects,tests/gpu/compare-with-nvrtc.c) \
		$$(UNIT_ARCHIVES) $(PROTO)
	$(LINK) -lm
test-programs: $(BUILD)/tests/tools/compare-with-nvrtc

MOCK_HIP_LAUNCH := $(BUILD)/tests/tools/libamdhip64-launch-mock.so
$(BUILD)/obj/tests/gpu/mock_hip_launch.c.%: C_FLAGS += -fvisibility=default -Wno-missing-prototypes
$(MOCK_HIP_LAUNCH): $(call objects,tests/gpu/mock_hip_launch.c tests/dropins/mock_hip.c) $(PROTO)
	$(LINK_SHARED)
test-programs: $(MOCK_HIP_LAUNCH)

.PHONY: check-devices
check-gpu: check-devices
check-devices: corpus
	@$(MAKE) -j$$(nproc) all test-programs
	@set -e; targets=$$($(BUILD)/tests/tools/gpu-targets); for target in $$targets; do \
		case $$target in sm_*) $(MAKE) $(LAUNCH_EXAMPLE) ;; esac; \
		TARGET=$$target bats --print-output-on-failure --timing tests/gpu tests/e2e/kernels.bats; \
	done

.PHONY: bench-own-compiler
check-gpu: bench-own-compiler
bench-own-compiler: all
	@tests/gpu/bench-own-compiler
