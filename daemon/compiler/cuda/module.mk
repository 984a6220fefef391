$(call objects,daemon/compiler/cuda/headers.c): $(wildcard daemon/compiler/cuda/include/*.cuh)
