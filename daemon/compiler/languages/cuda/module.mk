$(call objects,daemon/compiler/languages/cuda/headers.c): $(wildcard daemon/compiler/languages/cuda/include/*.cuh)

.PHONY: bench-cuda
bench-run: bench-cuda
bench-cuda: all $(BUILD)/tests/bench/cuda
	@tests/bench/cuda.sh
