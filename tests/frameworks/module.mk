# Needs an NVIDIA GPU, and a python3 with the frameworks. ARGS are those of `bench --help`.
.PHONY: bench-frameworks
bench-frameworks: all
	@tests/frameworks/bench $(ARGS)
