/* What piglit's tests leave out. It must print the same from source and from SPIR-V. */
typedef struct {
    char tag;
    union {
        struct { char small; int large; } apart;
        char bytes[8];
    } contents;
    float3 vector;
} record;

constant char greeting[] = "hello";
constant short table[2][3] = { { 1, -2, 3 }, { 4, 5, -6 } };
constant short *constant row = table[1];

record changed(record r)
{
    r.tag++;
    r.vector.y *= 2;
    return r;
}

kernel void fill(global int *out, int value)
{
    out[get_global_id(0)] = value + row[get_global_id(0) % 3];
}

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void
assorted(global int *arg0, local int *scratch, record r)
{
    global int *out = arg0; /* as an argument with no name is called */
    size_t i = get_local_id(0);
    ushort bits[4] __attribute__((aligned(8)));
    half *rounded = (half *)bits;
    float whole;

    fill(out, 100);
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t copied = async_work_group_strided_copy(scratch, out, 2, 2, 0);
    wait_group_events(1, &copied);
    atomic_add(&out[4], scratch[i % 2]);

    if (i == 0) {
        record other = changed(r);
        vstorea_half3_rtz(other.vector / 3, 0, rounded);
        printf("%s %d %d %d\n", greeting, r.tag, other.tag, other.contents.bytes[2]);
        printf("%v3hlf %.3f\n", vloada_half3(0, rounded), fract(other.vector.x / 3, &whole));
        printf("%d %u\n", convert_char_sat_rtp(r.vector.z * 30), convert_uint_sat(-r.tag));
    }
}
