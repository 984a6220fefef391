/* AMD's arithmetic instructions, as its ISA guides describe them, so that the host can run AMD's IR.
 * The name of llvm.amdgcn.frexp.mant.f32 is amdgcn_frexp_mant_f32 here. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define INSTRUCTIONS(type, suffix, exponent_type, exponent_suffix)                                 \
    type amdgcn_rcp_##suffix(type x) { return 1 / x; }                                             \
    type amdgcn_rsq_##suffix(type x) { return 1 / sqrt((double)x); }                               \
    type amdgcn_sqrt_##suffix(type x) { return sqrt(x); }                                          \
    type amdgcn_exp2_##suffix(type x) { return exp2(x); }                                          \
    type amdgcn_log_##suffix(type x) { return log2(x); }                                           \
    type amdgcn_fract_##suffix(type x)                                                             \
    {                                                                                              \
        return isfinite(x) ? fmin(x - floor(x), nextafter((type)1, (type)0)) : NAN;                \
    }                                                                                              \
    type amdgcn_fmed3_##suffix(type x, type y, type z)                                             \
    {                                                                                              \
        if (isnan(x) || isnan(y) || isnan(z))                                                      \
            return fmin(fmin(x, y), z);                                                            \
        return fmax(fmin(x, y), fmin(fmax(x, y), z));                                              \
    }                                                                                              \
    type amdgcn_frexp_mant_##suffix(type x)                                                        \
    {                                                                                              \
        int exponent;                                                                              \
        return __builtin_frexp(x, &exponent);                                                      \
    }                                                                                              \
    exponent_type amdgcn_frexp_exp_##exponent_suffix##_##suffix(type x)                            \
    {                                                                                              \
        int exponent;                                                                              \
        __builtin_frexp(x, &exponent);                                                             \
        return isfinite(x) ? exponent : 0;                                                         \
    }
INSTRUCTIONS(half, f16, short, i16)
INSTRUCTIONS(float, f32, int, i32)
INSTRUCTIONS(double, f64, int, i32)

/* LLVM 22 gets llvm.ldexp wrong for vectors of halves on x86. */
half3 amdgcn_ldexp_v3f16_v3i32(half3 x, int3 k)
{
    return ldexp(x, k);
}

static constant ulong two_over_pi[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab, 0xf0cfbc209af4361d,
};

/* Returns the 53 bits of 2/pi that matter for one segment of the reduction of @x. */
double amdgcn_trig_preop_f64(double x, int segment)
{
    int exponent = as_ulong(x) >> 52 & 0x7ff, first = 53 * segment + max(exponent - 1077, 0);
    ulong bits = 0;
    for (int i = first; i < first + 53; i++)
        bits = bits << 1 | (two_over_pi[i / 64] >> (63 - i % 64) & 1);
    return __builtin_ldexp(bits, (exponent >= 1968 ? 128 : 0) - 53 - first);
}
