# The programs with which the Vulkan layer is tested and timed. They know nothing of jitc.
VULKAN_PROBE := $(BUILD)/tests/tools/vulkan-probe
VULKAN_BENCH := $(BUILD)/tests/bench/vulkan
VULKAN_TEST_OBJ := $(BUILD)/obj/tests/vulkan

$(VULKAN_TEST_OBJ)/%.inc: tests/vulkan/shaders/%
	$(call say,SPIRV) glslc --target-env=$(if $(filter %.rgen %.rcall,$<),vulkan1.2,vulkan1.0) -mfmt=c $< -o $@
$(VULKAN_TEST_OBJ)/recipes.c.o: \
	$(patsubst tests/vulkan/shaders/%,$(VULKAN_TEST_OBJ)/%.inc,$(wildcard tests/vulkan/shaders/*))
$(VULKAN_TEST_OBJ)/recipes.c.%: CPPFLAGS += -iquote $(VULKAN_TEST_OBJ)

$(VULKAN_PROBE): $(call objects,$(wildcard tests/vulkan/*.c))
	$(LINK)
$(VULKAN_BENCH): $(call objects,tests/vulkan/gpu.c)
$(VULKAN_PROBE) $(VULKAN_BENCH): LDLIBS += -lvulkan
test-programs: $(VULKAN_PROBE)

.PHONY: bench-vulkan bench-vulkan-gpu
bench-run: bench-vulkan
bench-vulkan: all $(VULKAN_BENCH) $(BUILD)/tests/bench/cpu-time
	@tests/bench/vulkan.sh radv

check-gpu: bench-vulkan-gpu
bench-vulkan-gpu: all $(VULKAN_BENCH) $(BUILD)/tests/bench/cpu-time
	@tests/bench/vulkan.sh nvidia
