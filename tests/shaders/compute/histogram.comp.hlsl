// test: groups=2,2 tolerance=1e-5 image:picture=rgba32f,16,16 option=-fentry-point=count
struct Sample {
    float3 color;
    uint weight;
};

[[vk::binding(0)]] cbuffer Settings { float4x4 transform; float3 weights; };
[[vk::binding(1)]] StructuredBuffer<Sample> samples;
[[vk::binding(2)]] RWByteAddressBuffer bins;
[[vk::binding(3)]] RWTexture2D<float4> picture;

groupshared uint local_bins[8];

[numthreads(8, 8, 1)]
void count(uint3 id : SV_DispatchThreadID, uint index : SV_GroupIndex)
{
    Sample sample_here = samples[id.y * 16 + id.x];

    if (index < 8)
        local_bins[index] = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedAdd(local_bins[sample_here.weight % 8], sample_here.weight >> 24);
    picture[id.xy] = mul(transform, float4(saturate(sample_here.color), dot(sample_here.color, weights)));
    GroupMemoryBarrierWithGroupSync();

    uint ignored;
    if (index < 8)
        bins.InterlockedAdd(4 * index, local_bins[index], ignored);
}
