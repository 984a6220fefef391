HOST := $(BUILD)/obj/daemon/compiler/targets/host
HOST_STUBS := $(HOST)/libc.so.6 $(HOST)/libm.so.6 $(HOST)/libgcc_s.so.1

# What LLVM calls where the CPU has no instruction.
HOST_MATH := acos asin atan atan2 ceil cos cosh exp exp10 exp2 floor fma fmax fmin fmod frexp ldexp \
	log log10 log2 modf nearbyint pow rint round roundeven sin sincos sinh sqrt tan tanh trunc
$(HOST)/libc.so.6: SYMBOLS := bcmp memcmp memcpy memmove memset
$(HOST)/libm.so.6: SYMBOLS := $(HOST_MATH) $(HOST_MATH:=f)
$(HOST)/libgcc_s.so.1: SYMBOLS := __extendhfsf2 __truncsfhf2 __truncdfhf2 __powisf2 __powidf2 \
	__divti3 __modti3 __udivti3 __umodti3

$(HOST_STUBS): daemon/compiler/targets/host/module.mk | packages-present
	$(call say,STUB) printf 'void %s(void) {}\n' $(SYMBOLS) | \
		$(CC) -x c -fno-builtin -w -fPIC -shared -nostdlib -s -Wl,-soname,$(@F) -o $@ -

$(HOST)/backend.c.o: $(HOST)/builtins.cl.bc $(HOST_STUBS)
