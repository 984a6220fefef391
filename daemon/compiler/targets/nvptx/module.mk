NVPTX_OBJ := $(BUILD)/obj/daemon/compiler/targets/nvptx
COMMON_BUILTINS := $(patsubst %,$(BUILD)/obj/%.bc,$(wildcard daemon/compiler/targets/builtins/*.cl))
TARGET_BUILTINS := $(BUILD)/obj/daemon/compiler/targets/host/builtins.cl.bc \
	$(BUILD)/obj/daemon/compiler/targets/nvidia/builtins.cl.bc

# clang takes the PTX version from the CUDA toolkit, and with none picks one too old for the chip.
$(COMMON_BUILTINS) $(TARGET_BUILTINS): TRIPLE := nvptx64-nvidia-cuda
$(COMMON_BUILTINS) $(TARGET_BUILTINS): CL_FLAGS = -march=sm_75 --cuda-feature=+ptx80 \
	-nostdlibinc $(BUILTINS_FLAGS) -Xclang -cl-ext=+all,-__opencl_c_images \
	-Xclang -cl-ext=-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue \
	-Xclang -cl-ext=-__opencl_c_read_write_images,-__opencl_c_3d_image_writes,-cl_khr_3d_image_writes

$(NVPTX_OBJ)/library.bc: $(COMMON_BUILTINS)
	$(call say,LINK) $(LLVM_BINDIR)/llvm-link -o $@ $^
$(NVPTX_OBJ)/nvptx.c.o: $(NVPTX_OBJ)/library.bc
$(COMMON_BUILTINS) $(TARGET_BUILTINS): daemon/compiler/targets/nvptx/module.mk
