# Every .c and .cpp file in this folder and in those below it is part of the worker. A folder's own
# module.mk adds to WORKER_LIBS, and names the files that it embeds.
WORKER := $(BUILD)/libexec/jitc/jitc-worker
LLVM_ROOT := /usr/lib/llvm-$(LLVM_VERSION)
MULTIARCH := $(shell gcc -print-multiarch)
WORKER_SOURCES := $(wildcard $(addprefix daemon/compiler/,*/*.c */*/*.c */*/*/*.c */*.cpp))

$(BUILD)/obj/daemon/compiler/%: CPPFLAGS += -isystem $(LLVM_ROOT)/include \
	-DBUILD_DIR='"$(BUILD)"' -DLLVM_ROOT='"$(LLVM_ROOT)"' -DLLVM_VERSION='"$(LLVM_VERSION)"' \
	-DMULTIARCH='"$(MULTIARCH)"'
# The inline code of LLVM's headers must be built as its libraries were, so without sanitizers.
$(BUILD)/obj/daemon/compiler/%: CXX_FLAGS += -fno-exceptions -DNDEBUG -Wno-shadow \
	$(if $(SANITIZE),-fno-sanitize=all)

# OpenCL C of our own, as a builtin library: set TRIPLE, and CL_FLAGS if need be, for the .bc file.
$(BUILD)/obj/%.cl.bc: %.cl | packages-present
	$(call say,CL) clang-$(LLVM_VERSION) -target $(TRIPLE) -nogpulib -cl-std=CL3.0 -O2 -iquote . \
		-Wall -Wextra -Werror $(CL_FLAGS) -MMD -MP -MF $(@:.bc=.d) -emit-llvm -c -o $@ $<

WORKER_LIBS += -L$(LLVM_ROOT)/lib -llldELF -llldCommon -lclang-cpp -lclang -lLLVM -lelf -lseccomp \
	-lz -lzstd
# See memory.c.
WORKER_WRAPS := $(foreach name,malloc calloc realloc vasprintf,-Wl,--wrap=$(name))

$(WORKER): $(call objects,$(WORKER_SOURCES)) $(PROTO)
	$(LINK_CXX) $(WORKER_WRAPS) $(WORKER_LIBS)

all: $(WORKER)
INSTALLED += $(WORKER):$(LIBEXECDIR)/jitc-worker

$(BUILD)/tests/fuzz/options: $(call objects,daemon/compiler/pipeline/options.c)
$(BUILD)/tests/tools/sandbox_probe: $(call objects,daemon/compiler/process/sandbox.c)
$(BUILD)/tests/tools/sandbox_probe: LDLIBS += -lseccomp

.PHONY: bench-misses
bench-run: bench-misses
bench-misses: all corpus
	@tests/bench/misses.sh

.PHONY: bench-growth
bench-run: bench-growth
bench-growth: all test-programs
	@tests/bench/growth.sh
