SPIRV_OBJ := $(BUILD)/obj/daemon/compiler/languages/spirv
SPIRV_GRAMMARS := $(call library_variable,SPIRV-Headers,includedir)/spirv/unified1
NEEDED_LIBRARIES += SPIRV-Headers SPIRV-Tools
NEEDED_PROGRAMS += jq
SPIRV_LIBS = $(call libs,SPIRV-Tools)
WORKER_LIBS += $(SPIRV_LIBS)
INSTALLED += proto/abi/jitc-shader.h:$(INCLUDEDIR)/jitc-shader.h

spirv_names = jq -r --arg kind $(1) -f $< $(SPIRV_GRAMMARS)/$(2).grammar.json
$(SPIRV_OBJ)/names.inc: daemon/compiler/languages/spirv/names.jq | packages-present
	$(call say,GEN) { $(call spirv_names,OpenCL.std,extinst.opencl.std.100) && \
		$(call spirv_names,GLSL.std.450,extinst.glsl.std.450) && \
		$(call spirv_names,instruction,spirv.core); } >$@
$(SPIRV_OBJ)/module.c.%: CPPFLAGS += -iquote $(SPIRV_OBJ)
$(SPIRV_OBJ)/module.c.o $(SPIRV_OBJ)/module.c.tidy: $(SPIRV_OBJ)/names.inc

# The host takes NVIDIA's modules.
$(SPIRV_OBJ)/translate/texels.cl.bc: TRIPLE := nvptx64-nvidia-cuda
$(SPIRV_OBJ)/translate/texels_amd.cl.bc: TRIPLE := amdgcn-amd-amdhsa
$(SPIRV_OBJ)/translate/%.cl.bc: CL_FLAGS += -ffreestanding -Xclang -cl-ext=+cl_khr_fp16
$(SPIRV_OBJ)/translate/dialect.c.o: $(SPIRV_OBJ)/translate/texels.cl.bc $(SPIRV_OBJ)/translate/texels_amd.cl.bc
