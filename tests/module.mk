# tests/unit/NAME.c    a Criterion program, linked with $(UNIT_ARCHIVES) and $(UNIT_LIBS)
# tests/e2e/NAME.bats  run by `make test`, against the programs of $(BUILD)
# tests/full/NAME.bats run by `make test-full`
# tests/tools/NAME.c   a program that those use, built as $(BUILD)/tests/tools/NAME
# tests/bench/NAME.c   likewise, for a benchmark
# tests/fuzz/NAME.c    a libFuzzer target, with optional seeds in tests/fuzz/NAME/
# A module gives one of them more objects or libraries by naming it: $(BUILD)/tests/unit/NAME: ...

CORPUS ?= $(abspath build/corpus)
FUZZ_SECONDS ?= 5
export CORPUS SANITIZE
export JITC_BUILD := $(abspath $(BUILD))

CRITERION_LIBS ?= -lcriterion

programs_in = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/$(1)/*.c))
UNIT_TESTS := $(call programs_in,unit)
FUZZERS := $(call programs_in,fuzz)
TEST_TOOLS := $(call programs_in,tools) $(call programs_in,bench)
E2E_TESTS := tests/e2e
ifeq ($(COMPILER),no)
# The other files have tests that compile.
E2E_TESTS := $(patsubst %,tests/e2e/%.bats,config container run run-keep-dir)
TEST_TOOLS := $(filter-out %/sandbox_probe %/bench/cuda,$(TEST_TOOLS))
endif

$(UNIT_TESTS) $(FUZZERS) $(TEST_TOOLS): $(BUILD)/%: $(BUILD)/obj/%.c.o $$(UNIT_ARCHIVES) $(PROTO)
	$(LINK)
$(UNIT_TESTS) $(FUZZERS) $(TEST_TOOLS): LDLIBS += $(UNIT_LIBS)
$(UNIT_TESTS): LDLIBS += $(CRITERION_LIBS) -Wl,--no-gc-sections
$(FUZZERS): LDLIBS += -fsanitize=fuzzer
$(BUILD)/obj/tests/fuzz/%: C_FLAGS += -Wno-missing-prototypes

test-programs: $(UNIT_TESTS) $(TEST_TOOLS)

.PHONY: corpus check-unit check-e2e check-long check-instrumented check-sanitizers \
	check-threads fuzz fuzz-run
corpus:
	@scripts/fetch-corpus $(CORPUS)

check: all test-programs corpus
	@$(MAKE) -j1 check-unit check-e2e

check-unit:
	@set -e; for test in $(UNIT_TESTS); do echo "$$test"; $$test; done

check-e2e:
	@bats --print-output-on-failure --timing $(E2E_TESTS)

# Most tests keep only one core busy, so the two halves run side by side.
check-full: check-long check-instrumented

check-instrumented: all corpus
	@$(MAKE) -j1 check-sanitizers check-threads fuzz

check-long: all test-programs corpus
	@bats --print-output-on-failure --timing tests/full

check-sanitizers:
	@$(MAKE) -j$$(nproc) BUILD=$(BUILD)/asan SANITIZE=address,undefined CFLAGS='-O1 -g' check

# The client, the daemon and the worker under TSan, in the tests that keep their threads busy. The
# worker's C++ is never instrumented and is slow to compile, so the ordinary build's objects serve.
TSAN_PROGRAMS := bin/jitcd bin/jitcctl libexec/jitc/jitc-worker $(addprefix tests/tools/,api batches crowd)
ifeq ($(SANITIZE),thread)
$(BUILD)/bin/jitcd $(BUILD)/libexec/jitc/jitc-worker: $(call objects,tests/support/tsan_options.c)
endif
check-threads: all
	@mkdir -p $(BUILD)/tsan && cd $(BUILD) && find obj -name '*.cpp.o' | xargs cp -u --parents -t tsan
	@$(MAKE) -j$$(nproc) BUILD=$(BUILD)/tsan CC=clang-$(LLVM_VERSION) CXX=clang++-$(LLVM_VERSION) \
		SANITIZE=thread CFLAGS='-O1 -g1' $(addprefix $(BUILD)/tsan/,$(TSAN_PROGRAMS))
	@JITC_BUILD=$(JITC_BUILD)/tsan SANITIZE=thread bats --print-output-on-failure --timing \
		--filter 'threads|batch|statistics|editing a kernel|skips code|variants compile' \
		$(addprefix tests/e2e/,library.bats life-cycle.bats units.bats variants.bats)

fuzz:
	@$(MAKE) -j$$(nproc) BUILD=$(BUILD)/fuzz CC=clang-$(LLVM_VERSION) CXX=clang++-$(LLVM_VERSION) \
		SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g' fuzz-run

fuzz-run: $(FUZZERS:=.run)
$(BUILD)/tests/fuzz/%.run: $(BUILD)/tests/fuzz/%
	@mkdir -p $<.found
	@$< -seed=1 -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$<- $<.found \
		$(wildcard tests/fuzz/$*/) 2>$<.log || { tail -n 60 $<.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $<.log)"
