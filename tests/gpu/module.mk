# tests/gpu/NAME.bats needs an NVIDIA GPU, and gets its target, such as sm_90, in $TARGET.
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

.PHONY: check-nvidia
check-gpu: check-nvidia
check-nvidia: corpus
	@nvidia-smi --list-gpus || { echo "make test-gpu needs an NVIDIA GPU and its driver" >&2; exit 1; }
	@$(MAKE) -j$$(nproc) all test-programs $(LAUNCH_EXAMPLE)
	@TARGET=sm_$$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader | tr -d .) \
		bats --print-output-on-failure --timing tests/gpu tests/e2e/kernels.bats
