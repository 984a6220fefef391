# Every .c and .cpp file in this folder and in those below it is part of the worker. A folder's own
# module.mk adds to WORKER_LIBS, and names the files that it embeds.
WORKER := $(BUILD)/libexec/jitc/jitc-worker
WORKER_SOURCES := $(wildcard $(addprefix daemon/compiler/,*/*.c */*/*.c */*/*/*.c */*.cpp))

LLVM_CONFIG := $(or $(LLVM_CONFIG),$(call find_program,llvm-config-$(LLVM_VERSION) \
	llvm-config$(LLVM_VERSION) llvm-config))
LLVM_FACTS := $(if $(LLVM_CONFIG),$(shell $(LLVM_CONFIG) --version --bindir --includedir --libdir))
ifeq ($(filter $(LLVM_VERSION).%,$(firstword $(LLVM_FACTS))),)
NEEDED_PROGRAMS += llvm-config-$(LLVM_VERSION)
else
LLVM_BINDIR := $(word 2,$(LLVM_FACTS))
LLVM_INCLUDEDIR := $(word 3,$(LLVM_FACTS))
LLVM_LIBDIR := $(word 4,$(LLVM_FACTS))
NEEDED_PROGRAMS += $(LLVM_BINDIR)/clang $(LLVM_BINDIR)/llvm-link
NEEDED_HEADERS += $(addprefix $(LLVM_INCLUDEDIR)/,clang-c/Index.h clang/AST/AST.h lld/Common/Driver.h)
endif
NEEDED_LIBRARIES += libelf libseccomp zlib libclc

# What the worker reads as it runs; pipeline/places.h says what a relative path means. ROCm's device
# libraries have no file for pkg-config, and are looked for where distributions put them.
CLANG_HEADERS_DIR ?= $(shell $(LLVM_BINDIR)/clang -print-resource-dir 2>/dev/null)/include
LIBCLC_DIR ?= $(call library_variable,libclc,libexecdir)
ROCM_PLACES = $(LLVM_LIBDIR) /usr/lib/*-linux-gnu /usr/lib/llvm-*/lib/clang/* /usr/lib64/rocm/llvm/lib/clang/*
ROCM_LIBS_DIR ?= $(firstword $(wildcard $(ROCM_PLACES:=/amdgcn/bitcode)) /opt/rocm/amdgcn/bitcode)
PLACES := $(foreach name,CLANG_HEADERS_DIR LIBCLC_DIR ROCM_LIBS_DIR,$(name)=$($(name)))

$(BUILD)/obj/daemon/compiler/pipeline/places.c.%: CPPFLAGS += $(foreach place,$(PLACES),-D$(subst =,='",$(place))"')
$(call objects,daemon/compiler/pipeline/places.c): $(BUILD)/obj/places
$(BUILD)/obj/places: packages-present
	$(call keep_text,$(PLACES))

$(BUILD)/obj/daemon/compiler/%: CPPFLAGS += -isystem $(LLVM_INCLUDEDIR) \
	-DBUILD_DIR='"$(BUILD)"' -DLLVM_VERSION='"$(LLVM_VERSION)"' \
	-DHOST_CPU='"$(HOST_CPU)"' -DMULTIARCH='"$(HOST_CPU)-linux-gnu"'
# The inline code of LLVM's headers must be built as its libraries were, so without sanitizers.
$(BUILD)/obj/daemon/compiler/%: CXX_FLAGS += -fno-exceptions -DNDEBUG -Wno-shadow \
	$(if $(SANITIZE),-fno-sanitize=all)

# OpenCL C of our own, as a builtin library: set TRIPLE, and CL_FLAGS if need be, for the .bc file.
$(BUILD)/obj/%.cl.bc: %.cl | packages-present
	$(call say,CL) $(LLVM_BINDIR)/clang -target $(TRIPLE) -nogpulib -cl-std=CL3.0 -O2 -iquote . \
		-Wall -Wextra -Werror $(CL_FLAGS) -MMD -MP -MF $(@:.bc=.d) -emit-llvm -c -o $@ $<

WORKER_LIBS += -L$(LLVM_LIBDIR) -llldELF -llldCommon -lclang-cpp -lclang -lLLVM \
	$(call libs,libelf libseccomp zlib libzstd)
# See memory.c.
WORKER_WRAPS := $(foreach name,malloc calloc realloc vasprintf,-Wl,--wrap=$(name))

$(WORKER): $(call objects,$(WORKER_SOURCES)) $(PROTO)
	$(LINK_CXX) $(WORKER_WRAPS) $(WORKER_LIBS)

all: $(WORKER)
INSTALLED += $(WORKER):$(LIBEXECDIR)/jitc-worker

$(BUILD)/tests/fuzz/options: $(call objects,daemon/compiler/pipeline/options.c)
$(BUILD)/tests/tools/sandbox_probe: $(call objects,daemon/compiler/process/sandbox.c)
$(BUILD)/tests/tools/sandbox_probe: LDLIBS += $(call libs,libseccomp)

.PHONY: bench-misses
bench-run: bench-misses
bench-misses: all corpus
	@tests/bench/misses.sh

.PHONY: bench-growth
bench-run: bench-growth
bench-growth: all test-programs
	@tests/bench/growth.sh
