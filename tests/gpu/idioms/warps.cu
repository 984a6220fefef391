/* Values that only one lane has, until a shuffle or shared memory hands them on. */
#include "idiom.cuh"

IDIOM(aggregated_atomic)
{
    unsigned base;
    if (LANE == 0)
        base = atomicAdd(out, 32);
    base = __shfl_sync(ALL, base, 0);
    atomicAdd(&out[1 + (base + LANE) % 2048], 1);
}

IDIOM(aggregated_filter)
{
    if (in[ID] % 3 != 0)
        return;
    unsigned active = __activemask(), base;
    int leader = __ffs(active) - 1;
    if (LANE == leader)
        base = atomicAdd(out, __popc(active));
    base = __shfl_sync(active, base, leader);
    atomicAdd(&out[1 + (base + __popc(active & ((1u << LANE) - 1))) % 2048], 1);
}

template <class T> __device__ T from_leader(T value)
{
    return __shfl_sync(ALL, value, 0);
}

IDIOM(broadcast_through_helper)
{
    double value;
    if (LANE == 0) {
        value = small(in[ID]);
        atomicAdd(out, 1);
    }
    out[1 + ID] = (int)from_leader(value);
}

IDIOM(broadcast_bool)
{
    bool is_first;
    if (LANE == 0)
        is_first = atomicAdd(out, 1) == 0;
    if (from_leader<int>(is_first))
        atomicAdd(out + 1, 1);
}

IDIOM(broadcast_pointer)
{
    unsigned *row;
    if (LANE == 0)
        row = out + 1 + atomicAdd(out, 32) % 2048;
    row = (unsigned *)from_leader((unsigned long long)row);
    atomicAdd(row + LANE, 1);
}

struct range {
    int begin, end;
};

__device__ __noinline__ int length_at_leader(range r, int scale)
{
    return from_leader((r.end - r.begin) * scale);
}

IDIOM(broadcast_struct)
{
    range r;
    int scale;
    if (LANE == 0) {
        r.begin = in[ID] % 100;
        r.end = in[ID + 1] % 1000;
        scale = 1 + (atomicAdd(out, 1) > 1000);
    }
    out[1 + ID] = length_at_leader(r, scale);
}

IDIOM(divisor_in_one_lane)
{
    int count = 0;
    if (LANE == 0) {
        count = 1 + in[ID] % 9;
        atomicAdd(out, 1);
    }
    out[1 + ID] = from_leader(1000 / count);
}

IDIOM(shuffle_reduction)
{
    float sum = small(in[ID]);
    for (int step = warpSize / 2; step > 0; step /= 2)
        sum += __shfl_down_sync(ALL, sum, step);
    if (LANE == 0)
        atomicAdd((float *)out, sum);
}

IDIOM(shuffle_scan)
{
    int sum = in[ID] % 100;
    for (int step = 1; step < 32; step *= 2) {
        int below = __shfl_up_sync(ALL, sum, step);
        if (LANE >= step)
            sum += below;
    }
    out[ID] = sum;
}

IDIOM(butterfly_argmax)
{
    unsigned best = in[ID], where = LANE;
    for (int mask = 16; mask > 0; mask >>= 1) {
        unsigned other = __shfl_xor_sync(ALL, best, mask), at = __shfl_xor_sync(ALL, where, mask);
        if (other > best || (other == best && at < where))
            best = other, where = at;
    }
    out[ID] = where;
}

IDIOM(votes_and_matches)
{
    unsigned peers = __match_any_sync(ALL, in[ID] % 5);
    out[ID] = peers ^ __ballot_sync(ALL, in[ID] & 8) ^ __any_sync(ALL, in[ID] % 40 == 0) ^
              __all_sync(ALL, in[ID] % 40 != 1) << 1;
}

IDIOM(mask_of_all_lanes)
{
    int lanes = 25 + in[ID / 32] % 8;
    unsigned mask = (1u << lanes) - 1;
    if (LANE < lanes)
        out[ID] = __ballot_sync(mask, in[ID] & 1) + mask;
}
