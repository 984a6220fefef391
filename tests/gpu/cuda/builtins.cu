/* Checks a prelude's functions in one warp, and prints each check that fails. `one` keeps the
 * compiler from working the results out by itself. */
#ifdef FULL
#include <type_traits>
#endif

#define EXPECT(...) ((__VA_ARGS__) ? 0 : (printf("failed: %s\n", #__VA_ARGS__), 0))
#define NEAR(value, expected) EXPECT(fabs((value) - (expected)) < 1e-5)

__constant__ int primes[] = { 2, 3, 5, 7 };
__device__ int calls = 40;

struct shape {
    __device__ virtual int sides() const = 0;
};
struct triangle : shape {
    __device__ int sides() const override { return 3; }
};

__device__ float nanf_of(int one) { return __int_as_float(0x7fc00000 * one); }

__device__ void check_math(int one)
{
    float f = one;
    double d = one;
    NEAR(sinf(f), 0.84147098), NEAR(cos(d), 0.54030231), NEAR(exp2(f / 2), 1.41421356);
    NEAR(pow(2 * f, 0.5f), 1.41421356), NEAR(log(3 * one), 1.09861229), NEAR(erf(f), 0.84270079);
    NEAR(sqrtf(2 * f), 1.41421356), NEAR(rsqrt(4 * f), 0.5), NEAR(f / (3 * f), 0.33333333);
    NEAR(__expf(f), 2.71828183), NEAR(hypot(3 * f, 4 * f), 5), NEAR(fma(f, 2 * f, 3 * f), 5);
    EXPECT(floor(-1.5f * f) == -2 && ceil(1.5 * d) == 2 && rint(2.5f * f) == 2);
    EXPECT(round(2.5f * f) == 3 && trunc(-1.5 * d) == -1 && copysign(f, -f) == -1);
    EXPECT(fminf(f, nanf_of(one)) == 1 && isnan(nanf_of(one)) && isinf(f / (f - 1)));
    EXPECT(sizeof(fmin(f, f)) == 4 && sizeof(log2(f)) == 4 && sizeof(max(f, d)) == 8);
}

__device__ void check_integers(int one)
{
    EXPECT(min(-one, one) == -1 && min(-one, 1U) == 1 && max(1LL << 40, 1LL * one) == 1LL << 40);
    EXPECT(abs(-one) == 1 && __popc(-one) == 32 && __clz(one) == 31 && __clz(one - 1) == 32);
    EXPECT(__clzll(one) == 63 && __ffs(8 * one) == 4 && __brev(one) == 1U << 31);
    EXPECT(__float_as_int(one) == 0x3f800000 && __int_as_float(one << 30) == 2);
    EXPECT(__umulhi(one << 31, 4) == 2 && __byte_perm(0x11223344 * one, 0, 0x0123) == 0x44332211);
    EXPECT(make_int4(1, 2, 3, 4 * one).w == 4 && primes[one + 2] == 7);
}

__device__ void check_warp(int one)
{
    __shared__ int low;
    __shared__ unsigned ticket, bits;
    __shared__ unsigned long long wide;
    __shared__ double total;
    int lane = threadIdx.x * one;
    if (lane == 0)
        low = ticket = bits = wide = total = 0;
    __syncthreads();
    atomicMin(&low, -lane), atomicInc(&ticket, 9), atomicOr(&bits, 1U << lane);
    atomicMax(&wide, (unsigned long long)lane << 40), atomicAdd(&total, 0.5);
    __syncthreads();
    EXPECT(low == -31 && ticket == 2 && bits == ~0U && wide == 31ULL << 40 && total == 16);
    __syncthreads();
    atomicSub(&low, one);
    EXPECT(__syncthreads_count(atomicCAS(&ticket, 2U, 7U) == 2) == 1);
    EXPECT(low == -63);
    EXPECT(__ballot_sync(~0U, lane % 2) == 0xaaaaaaaa);
    EXPECT(__shfl_xor_sync(~0U, lane, 1) == (lane ^ 1));
    EXPECT(__match_any_sync(~0U, lane / 16) == 0xffffU << (lane & 16));
    EXPECT(__isShared(&low) && !__isGlobal(&low));
}

extern "C" __global__ void check(int one)
{
    check_warp(one);
    if (threadIdx.x > 0)
        return;
    check_math(one);
    check_integers(one);
    shape *volatile made = new triangle;
    EXPECT(made->sides() == 3);
    printf("%s %d %lld %.2f %c\n", "checked", calls += 2, -(1LL << 40) * one, 1.5f, 'x');
}

extern "C" __global__ void insist(int value)
{
    assert(value > 0);
}
