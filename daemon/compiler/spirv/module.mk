SPIRV_OBJ := $(BUILD)/obj/daemon/compiler/spirv
SPIRV_GRAMMARS := /usr/include/spirv/unified1
SPIRV_LIBS := -lSPIRV-Tools
WORKER_LIBS += $(SPIRV_LIBS)
INSTALLED += proto/jitc-shader.h:$(INCLUDEDIR)/jitc-shader.h

spirv_names = jq -r --arg kind $(1) -f $< $(SPIRV_GRAMMARS)/$(2).grammar.json
$(SPIRV_OBJ)/names.inc: daemon/compiler/spirv/names.jq | packages-present
	$(call say,GEN) { $(call spirv_names,OpenCL.std,extinst.opencl.std.100) && \
		$(call spirv_names,GLSL.std.450,extinst.glsl.std.450) && \
		$(call spirv_names,instruction,spirv.core); } >$@
$(SPIRV_OBJ)/module.c.%: CPPFLAGS += -iquote $(SPIRV_OBJ)
$(SPIRV_OBJ)/module.c.o $(SPIRV_OBJ)/module.c.tidy: $(SPIRV_OBJ)/names.inc

# The host takes NVIDIA's modules.
$(SPIRV_OBJ)/texels.cl.bc: TRIPLE := nvptx64-nvidia-cuda
$(SPIRV_OBJ)/texels_amd.cl.bc: TRIPLE := amdgcn-amd-amdhsa
$(SPIRV_OBJ)/%.cl.bc: CL_FLAGS += -ffreestanding -Xclang -cl-ext=+cl_khr_fp16
$(SPIRV_OBJ)/dialect.c.o: $(SPIRV_OBJ)/texels.cl.bc $(SPIRV_OBJ)/texels_amd.cl.bc
