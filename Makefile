# jitc's build. `make help` lists the goals.
#
# Each folder has a module.mk that says what is built from it. It may use:
#   $(call objects,SOURCES)       the objects of .c and .cpp files
#   $(BUILD)/obj/DIR/%: CPPFLAGS += ...     flags for one folder, which the linter gets too
#   $(BUILD)/obj/libNAME.a: OBJECTS         an archive; needs no recipe
#   PROGRAM: OBJECTS ARCHIVES ; $(LINK)     a program, with `PROGRAM: LDLIBS += ...`
#   $(LINK_SHARED), $(LINK_CXX)             the same for a shared library, and with C++ inside
#   FILE: FILE.in $(BUILD)/obj/paths ; $(SUBSTITUTE)     fills in @BINDIR@ and the like
#   all: FILES                    what plain `make` builds
#   test-programs: FILES          what the tests need beyond that
#   INSTALLED += FILE:PATH        FILE is installed at PATH, keeping its mode; a link stays a link
#   check-full: GOAL              a long test; likewise bench-run and check-gpu
# libraries.mk says how libraries are found, and tests/module.mk how tests are. Modules are read in
# the order of their paths, after proto's, and $$(VARIABLE) in a prerequisite waits until
# all have been read.

VERSION := 0.1.2

BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= /etc
# jitcd finds its helpers from its own path, so that the tree works wherever it is.
LIBEXECDIR := $(abspath $(BINDIR)/../libexec/jitc)

ifneq ($(words $(PREFIX) $(BUILD)),2)
$(error make cannot handle a space in PREFIX or BUILD)
endif

LLVM_VERSION := 22
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g1

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
COMMON_FLAGS := -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -pthread \
	-fstack-protector-strong $(WARNINGS) $(SANITIZE_FLAGS)
C_FLAGS := -std=gnu17 -Wstrict-prototypes -Wmissing-prototypes $(COMMON_FLAGS)
CXX_FLAGS := -std=gnu++17 $(COMMON_FLAGS)
BASE_CPPFLAGS := -iquote . -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DJITC_VERSION='"$(VERSION)"'
LINK_FLAGS := -pthread -Wl,--as-needed,--gc-sections,--build-id,-z,relro,-z,now $(SANITIZE_FLAGS)

# Flags from the command line or the environment are kept, and modules can still add to them.
USER_CPPFLAGS := $(CPPFLAGS)
override CPPFLAGS :=
MAKEOVERRIDES := $(filter-out CPPFLAGS=%,$(MAKEOVERRIDES))
override undefine CPPFLAGS
ALL_CPPFLAGS = $(BASE_CPPFLAGS) $(USER_CPPFLAGS) $(CPPFLAGS) $(LIBRARY_CPPFLAGS)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
say = @mkdir -p $(@D); $(if $(V),set -x,printf '  %-6s %s\n' $(1) $(patsubst $(BUILD)/%,%,$@));
link = $(call say,LINK) $(1) $(LINK_FLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) \
	-Wl,--start-group $(filter %.a,$^) -Wl,--end-group $(LDLIBS) $(PROTO_LIBS) -ldl -lm
LINK = $(call link,$(CC))
LINK_CXX = $(call link,$(CXX))
LINK_SHARED = $(call link,$(CC) -shared -Xlinker --exclude-libs=ALL)

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.PHONY: all help demo test test-full test-gpu bench deb install uninstall clean lint format check-layout \
	test-programs check check-full check-gpu bench-run

all:

include libraries.mk

help:
	@echo 'make              build everything into $(BUILD)/; installs nothing'
	@echo '  COMPILER=no     without the worker, and so without LLVM; likewise REMOTE, SYSTEMD and MAN'
	@echo 'make demo         compile a sample kernel twice: a miss, then a hit'
	@echo 'make test         the tests (make check: without installing packages)'
	@echo 'make test-full    also the corpora, the soak, fuzzers and sanitizers'
	@echo 'make test-gpu     the tests that need an NVIDIA or AMD GPU'
	@echo 'make test-dist    the wheel and the tarball on other systems, and the build on Debian 13'
	@echo 'make bench        time jitc beside its peers'
	@echo 'make bench-frameworks  time the start of PyTorch, Triton, JAX and others; needs a GPU'
	@echo 'make lint         the linters, and mypy; FILES=... picks some'
	@echo 'make check-layout no files use each other in a circle, and no folder is too large'
	@echo 'make format       lay the code out; FILES=... picks some'
	@echo 'make deb          Debian packages, in $(BUILD)/deb'
	@echo 'make dist         a wheel and a tarball for any Linux, in $(BUILD)/dist; or make wheel, make tarball'
	@echo 'make install      into PREFIX ($(PREFIX)), under DESTDIR; make uninstall undoes it'

# These install what is missing, then start make again so that it sees the new packages.
demo:
	@scripts/provide-packages $(BUILD) $(PACKAGE_GROUPS)
	@$(MAKE) all
	@BUILD=$(BUILD) scripts/demo
test:
	@scripts/provide-packages $(BUILD) $(PACKAGE_GROUPS) test
	@$(MAKE) check
test-full:
	@scripts/packages install build compiler test full deb
	@$(MAKE) check-full
test-gpu:
	@scripts/packages install build compiler test
	@$(MAKE) -j1 check-gpu
bench:
	@scripts/packages install build compiler test bench
	@$(MAKE) all test-programs
	@$(MAKE) -j1 bench-run

deb:
	@scripts/packages install build compiler deb
	@scripts/build-packages $(BUILD)/deb

$(BUILD)/obj/%.c.o: %.c | packages-present
	$(call say,CC) $(CC) $(ALL_CPPFLAGS) $(C_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.cpp.o: %.cpp | packages-present
	$(call say,CXX) $(CXX) $(ALL_CPPFLAGS) $(CXX_FLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.a:
	$(call say,AR) rm -f $@ && $(AR) rcs $@ $^

# Writes a file only when its text changes, so that what has that built in is made again just then.
keep_text = @mkdir -p $(@D); text="$(1)"; [ "$$(cat $@ 2>/dev/null)" = "$$text" ] || echo "$$text" >$@

PATHS = VERSION PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR SYSCONFDIR LIBEXECDIR
PATH_EDITS = $(foreach name,$(PATHS),-e 's|@$(name)@|$($(name))|g')
SUBSTITUTE = $(call say,GEN) sed $(PATH_EDITS) $< >$@
$(BUILD)/obj/paths: packages-present
	$(call keep_text,$(PATH_EDITS))

INSTALLED :=
MODULES := $(filter-out proto/% $(LEFT_OUT_MODULES),$(patsubst ./%,%,$(shell \
	find . \( -name '.?*' -o -path ./build -o -path './debian/*' \) -prune -o -name module.mk -print)))
include proto/module.mk $(addsuffix module.mk,$(sort $(dir $(MODULES))))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

installed_from = $(word 1,$(subst :, ,$(1)))
installed_at = $(DESTDIR)$(abspath $(word 2,$(subst :, ,$(1))))
define install_one
	@echo '  INSTALL $(installed_at)'
	@install -d "$$(dirname '$(installed_at)')"
	@if [ -L '$(installed_from)' ]; then cp -Pf '$(installed_from)' '$(installed_at)'; else \
		install -m "$$([ -x '$(installed_from)' ] && echo 755 || echo 644)" \
			'$(installed_from)' '$(installed_at)'; fi

endef

install: all $(foreach item,$(INSTALLED),$(call installed_from,$(item)))
	$(foreach item,$(INSTALLED),$(call install_one,$(item)))
	@[ -n '$(DESTDIR)' ] || [ "$$(id -u)" != 0 ] || ldconfig

uninstall:
	rm -f $(foreach item,$(INSTALLED),'$(call installed_at,$(item))')
	@rm -rf $(foreach folder,. jitc jitc/frameworks,'$(DESTDIR)$(LIBDIR)/jitc/python/$(folder)/__pycache__')
	@for folder in '$(DESTDIR)$(LIBEXECDIR)' '$(DESTDIR)$(LIBDIR)/jitc' \
		'$(DESTDIR)$(LIBDIR)/cmake/jitc' '$(DESTDIR)$(DATADIR)/jitc'; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

clean:
	rm -rf $(BUILD)

FILES ?= $(shell git ls-files --cached --others --exclude-standard)
LINTED = $(shell find $(strip $(FILES)) -maxdepth 0 -type f)
FORMATTED = $(filter %.c %.h %.cpp,$(LINTED))
SCRIPTS = $(filter %.bash,$(LINTED)) $(shell awk 'FNR == 1 && /^#!.*(sh|bats)$$/ { print FILENAME }' \
	$(filter-out %.bash,$(LINTED)) </dev/null)
PYTHON = $(shell awk 'FNR == 1 && (/^#!.*python/ || FILENAME ~ /\.py$$/) { print FILENAME }' $(LINTED) </dev/null)
TYPED_PYTHON = $(filter-out tests/%,$(PYTHON))
RUFF = $(CORPUS)/ruff

$(BUILD)/obj/%.tidy: % .clang-tidy $$(wildcard $(BUILD)/obj/%.o)
	$(call say,TIDY) clang-tidy-$(LLVM_VERSION) --quiet $< -- $(ALL_CPPFLAGS) \
		$(if $(filter %.cpp,$<),$(CXX_FLAGS),$(C_FLAGS)) 2>$@.log || { cat $@.log; exit 1; }; touch $@

lint:
	@$(if $(FORMATTED),clang-format-$(LLVM_VERSION) --dry-run --Werror $(FORMATTED))
	@$(if $(strip $(SCRIPTS)),shellcheck --external-sources $(SCRIPTS))
	@$(if $(strip $(PYTHON)),scripts/fetch-conda $(RUFF) ruff && $(RUFF)/bin/ruff check --quiet --no-cache $(PYTHON))
	@$(if $(TYPED_PYTHON),mypy --strict --scripts-are-modules --cache-dir $(BUILD)/mypy $(TYPED_PYTHON))
	@$(MAKE) -k packages-present $(patsubst %,$(BUILD)/obj/%.tidy,$(filter %.c %.cpp,$(LINTED)))

check-layout: all
	@scripts/call-cycles $(BUILD)
	@scripts/folder-sizes

format:
	@$(if $(FORMATTED),clang-format-$(LLVM_VERSION) -i $(FORMATTED))
