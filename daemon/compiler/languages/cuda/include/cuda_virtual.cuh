/* What a table of virtual functions has in the place of one that is pure or deleted. */
#pragma once

extern "C" __attribute__((weak)) __device__ void __cxa_pure_virtual() { __builtin_trap(); }
extern "C" __attribute__((weak)) __device__ void __cxa_deleted_virtual() { __builtin_trap(); }
