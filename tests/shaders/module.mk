# The differential tests: the same shader runs as jitc's native code and on a Vulkan driver.
COMPARE_SHADER := $(BUILD)/tests/tools/compare-shader
COMPARE_PICTURE := $(BUILD)/tests/tools/compare-picture
TRIANGLE := $(BUILD)/examples/triangle
SHADER_TEST_PARTS := $(call objects,tests/shaders/work.c $(wildcard tests/shaders/vulkan*.c))

$(COMPARE_SHADER): $(call objects,$(addprefix tests/shaders/,compare_shader.c data.c native.c))
$(COMPARE_PICTURE): $(call objects,tests/shaders/compare_picture.c)
$(COMPARE_SHADER) $(COMPARE_PICTURE): $(SHADER_TEST_PARTS) $$(LAUNCH) $$(CLIENT) $(PROTO)
	$(LINK) -lvulkan -lpng -lm
$(BUILD)/obj/tests/shaders/%: CPPFLAGS += -I client/include

$(BUILD)/obj/client/examples/triangle.%: CPPFLAGS += -I client/include -idirafter proto/abi
$(TRIANGLE): $(call objects,client/examples/triangle.c) $$(LAUNCH) $$(CLIENT) $(PROTO)
	$(LINK) -lpng -lm

test-programs: $(COMPARE_SHADER) $(COMPARE_PICTURE) $(TRIANGLE)

# The fuzzer starts from the test shaders.
SPIRV_FUZZER := $(BUILD)/tests/fuzz/spirv
$(SPIRV_FUZZER): $(call objects,$(filter-out %/frontend.c,$(wildcard \
	daemon/compiler/languages/spirv/*.c daemon/compiler/languages/spirv/*/*.c)) \
	$(addprefix daemon/compiler/,passes/builtins.c passes/kernels.c pipeline/compilation.c \
	pipeline/kernel_index.c \
	ir/edit.c ir/inlined_size.c ir/module.c bridge/extract.cpp bridge/llvm.cpp bridge/reader.cpp))
$(SPIRV_FUZZER): LDLIBS += $(SPIRV_LIBS) -L$(LLVM_LIBDIR) -lLLVM -lstdc++
$(BUILD)/obj/tests/fuzz/spirv.%: CPPFLAGS += -isystem $(LLVM_INCLUDEDIR)
$(SPIRV_FUZZER).run: $(patsubst tests/shaders/%,$(SPIRV_FUZZER).found/%.spv, \
	$(wildcard tests/shaders/compute/*.comp tests/shaders/graphics/* tests/shaders/kernels/*.cl))
$(SPIRV_FUZZER).found/%.cl.spv: tests/shaders/%.cl
	$(call say,SPIRV) tests/shaders/opencl-to-spirv $< $@
$(SPIRV_FUZZER).found/%.spv: tests/shaders/%
	$(call say,SPIRV) glslc --target-env=vulkan1.2 $< -o $@

.PHONY: bench-shaders bench-shader-builds
bench-run: bench-shaders bench-shader-builds
bench-shader-builds: all $(BUILD)/tests/bench/cpu-time
	@tests/bench/shader-builds.sh
bench-shaders: all $(BUILD)/tests/bench/shaders corpus
	@tests/bench/shaders.sh
