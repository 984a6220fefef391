# The wheel and the tarball. Each is a build of its own, against glibc 2.28, that is installed in a
# staging folder and packed from there.
# A plain assignment, since other builds leave an ARCH of another meaning in the environment.
ARCH := $(shell uname -m)
DIST := $(BUILD)/dist
DIST_PREFIX := /opt/jitc

# $(call stage,GROUPS,SETTINGS)
define stage
	@scripts/portable-packages $(DIST)/$@-$(ARCH) $(ARCH) build dist $(1)
	@rm -rf $(DIST)/$@-$(ARCH)/stage
	+@$(MAKE) BUILD=$(DIST)/$@-$(ARCH) DESTDIR=$(DIST)/$@-$(ARCH)/stage PREFIX=$(DIST_PREFIX) SANITIZE= \
		CFLAGS='-O2 -D_FORTIFY_SOURCE=2' CXXFLAGS=-O2 REMOTE=yes $(2) install >/dev/null
endef

.PHONY: dist wheel tarball test-dist
dist: wheel $(if $(filter x86_64,$(ARCH)),tarball)

# pip's --target leaves out what a wheel has in lib/.
wheel:
	$(call stage,,COMPILER=no SYSTEMD=no MAN=no LIBDIR=$(DIST_PREFIX)/libexec)
	@dist/pack-wheel $(DIST)/$@-$(ARCH) $(ARCH) $(VERSION)

tarball:
	$(call stage,compiler tarball,COMPILER=yes CLANG_HEADERS_DIR=private/clang LIBCLC_DIR=private/libclc \
		ROCM_LIBS_DIR=private/rocm)
	@dist/pack-tarball $(DIST)/$@-$(ARCH) $(ARCH) $(VERSION)

test-dist:
	@scripts/packages install build compiler test dist
	@$(MAKE) all test-programs corpus dist
	@$(MAKE) wheel ARCH=aarch64
	@bats --print-output-on-failure --timing tests/dist
