/* Images and samplers over linear memory, by Vulkan's rules. images.c makes the calls.
 *
 * A texel is four components of 32 bits: floats, or integers if the image holds those. A position
 * is x, y, the slice or layer, and the level. */
#include "proto/abi/jitc-shader.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define FACES 6

typedef const global jitc_descriptor *descriptor;

static bool holds_integers(descriptor image)
{
    return image->image.channel_type == JITC_CHANNEL_UINT ||
           image->image.channel_type == JITC_CHANNEL_SINT;
}

int4 __jitc_image_size(descriptor image, int dimensions, int level)
{
    uint3 size = (uint3)(image->image.width, image->image.height, image->image.depth);
    uint3 smaller = max(size >> (uint)level, 1U);
    return as_int4((uint4)(smaller.xy, dimensions == 3 ? smaller.z : size.z, image->image.levels));
}

/* Returns null for a position outside the image. */
global uchar *__jitc_image_address(descriptor image, int dimensions, int4 at)
{
    if (any(as_uint4(at) >= as_uint4(__jitc_image_size(image, dimensions, at.w))))
        return 0;

    ulong texel = image->image.channels * image->image.channel_size;
    ulong start = image->address, row = image->image.row_pitch, slice = image->image.slice_pitch;
    ulong slices = image->image.depth;
    for (int level = 1; level <= at.w; level++) {
        int4 size = __jitc_image_size(image, dimensions, level);
        start += slices * slice;
        row = size.x * texel;
        slice = size.y * row;
        slices = size.z;
    }
    return (global uchar *)(start + at.z * slice + at.y * row + at.x * texel);
}

static uint load_channel(const global uchar *texel, uint index, uint size)
{
    return size == 1   ? texel[index]
           : size == 2 ? ((const global ushort *)texel)[index]
                       : ((const global uint *)texel)[index];
}

static void store_channel(global uchar *texel, uint index, uint size, uint bits)
{
    if (size == 1)
        texel[index] = (uchar)bits;
    else if (size == 2)
        ((global ushort *)texel)[index] = (ushort)bits;
    else
        ((global uint *)texel)[index] = bits;
}

static float4 from_srgb(float4 c)
{
    float3 curve = exp2(2.4f * log2((c.xyz + 0.055f) / 1.055f));
    return (float4)(c.xyz <= 0.04045f ? c.xyz / 12.92f : curve, c.w);
}

static float4 to_srgb(float4 c)
{
    float3 curve = 1.055f * exp2(log2(c.xyz) / 2.4f) - 0.055f;
    return (float4)(c.xyz <= 0.0031308f ? c.xyz * 12.92f : curve, c.w);
}

static uint4 decode(uint4 bits, uint type, uint size)
{
    uint spare = 32 - 8 * size, largest = UINT_MAX >> spare;
    int4 with_sign = as_int4(bits << spare) >> spare;
    float4 unorm = convert_float4(bits) / largest;

    switch (type) {
    case JITC_CHANNEL_UNORM:
        return as_uint4(unorm);
    case JITC_CHANNEL_SRGB:
        return as_uint4(from_srgb(unorm));
    case JITC_CHANNEL_SNORM:
        return as_uint4(fmax(convert_float4(with_sign) / (largest / 2), -1.0f));
    case JITC_CHANNEL_SINT:
        return as_uint4(with_sign);
    case JITC_CHANNEL_FLOAT:
        return size == 2
                   ? as_uint4(__builtin_convertvector(as_half4(convert_ushort4(bits)), float4))
                   : bits;
    default:
        return bits;
    }
}

static uint4 encode(uint4 texel, uint type, uint size)
{
    uint largest = UINT_MAX >> (32 - 8 * size);
    float4 real = as_float4(texel);

    switch (type) {
    case JITC_CHANNEL_UNORM:
    case JITC_CHANNEL_SRGB:
        real = fmin(fmax(real, 0.0f), 1.0f);
        return convert_uint4(rint((type == JITC_CHANNEL_SRGB ? to_srgb(real) : real) * largest));
    case JITC_CHANNEL_SNORM:
        return as_uint4(convert_int4(rint(fmin(fmax(real, -1.0f), 1.0f) * (largest / 2))));
    case JITC_CHANNEL_FLOAT:
        return size == 2 ? convert_uint4(as_ushort4(__builtin_convertvector(real, half4))) : texel;
    default:
        return texel;
    }
}

/* The channels that an image lacks read as 0, and alpha as 1. */
static uint4 complete(descriptor image, uint4 texel)
{
    uint4 missing = (uint4)(0, 0, 0, holds_integers(image) ? 1 : as_uint(1.0f));
    return (uint4)(0, 1, 2, 3) < (uint)image->image.channels ? texel : missing;
}

/* This is not inlined, since it handles every format and a filter reads up to sixteen texels. */
__attribute__((noinline)) uint4 __jitc_image_read(descriptor image, int dimensions, int4 at)
{
    const global uchar *texel = __jitc_image_address(image, dimensions, at);
    uint size = image->image.channel_size;
    uint4 bits = 0;

#pragma unroll
    for (uint i = 0; i < 4; i++)
        if (texel && i < image->image.channels)
            bits[i] = load_channel(texel, i, size);
    return complete(image,
                    decode(image->image.bgra ? bits.zyxw : bits, image->image.channel_type, size));
}

void __jitc_image_write(descriptor image, int dimensions, int4 at, uint4 value)
{
    global uchar *texel = __jitc_image_address(image, dimensions, at);
    uint size = image->image.channel_size, channels = image->image.channels;
    uint4 bits = encode(image->image.bgra ? value.zyxw : value, image->image.channel_type, size);

#pragma unroll
    for (uint i = 0; i < 4; i++)
        if (texel && i < channels)
            store_channel(texel, i, size, bits[i]);
}

static int modulo(int i, int size)
{
    int rest = i % size;
    return rest < 0 ? rest + size : rest;
}

static int mirror(int i)
{
    return i < 0 ? -1 - i : i;
}

/* Returns the index of the texel, or -1 for the border. */
static int wrap(int i, int size, uint mode)
{
    switch (mode) {
    case JITC_ADDRESS_REPEAT:
        return modulo(i, size);
    case JITC_ADDRESS_MIRRORED_REPEAT:
        return size - 1 - mirror(modulo(i, 2 * size) - size);
    case JITC_ADDRESS_CLAMP_TO_EDGE:
        return clamp(i, 0, size - 1);
    case JITC_ADDRESS_MIRROR_CLAMP_TO_EDGE:
        return min(mirror(i), size - 1);
    default:
        return i >= 0 && i < size ? i : -1;
    }
}

/* Returns a direction as a face of a cube sees it: across, down, and towards the face. */
static float3 seen_by_face(float3 d, int face)
{
    float sign = face % 2 ? -1 : 1;
    return face < 2   ? (float3)(-sign * d.z, -d.y, sign * d.x)
           : face < 4 ? (float3)(d.x, sign * d.z, sign * d.y)
                      : (float3)(sign * d.x, -d.y, sign * d.z);
}

/* This is the inverse of seen_by_face(). */
static float3 seen_from_centre(float3 f, int face)
{
    float sign = face % 2 ? -1 : 1;
    return face < 2   ? (float3)(sign * f.z, -f.y, -sign * f.x)
           : face < 4 ? (float3)(f.x, sign * f.z, sign * f.y)
                      : (float3)(sign * f.x, -f.y, sign * f.z);
}

static int face_towards(float3 d)
{
    float3 size = fabs(d);
    return size.z >= size.x && size.z >= size.y ? 4 + (d.z < 0)
           : size.y >= size.x                   ? 2 + (d.y < 0)
                                                : d.x < 0;
}

/* Turns a direction into a position in the array of faces, of which this cube's begin at @first. */
static float4 position_on_cube(float3 direction, int first)
{
    int face = face_towards(direction);
    float3 seen = seen_by_face(direction, face);
    return (float4)(0.5f * seen.xy / seen.z + 0.5f, first + face, 0);
}

/* A texel beyond the edge of a face is one of the next face's. */
static int4 wrap_around_cube(int4 at, int4 size)
{
    if (all(as_uint2(at.xy) < as_uint2(size.xy)))
        return at;
    float2 centre = (2 * convert_float2(at.xy) + 1) / size.x - 1;
    float4 position =
        position_on_cube(seen_from_centre((float3)(centre, 1), at.z % FACES), at.z - at.z % FACES);
    return (int4)(min(convert_int2(position.xy * size.x), size.x - 1), (int)position.z, at.w);
}

struct lookup {
    descriptor image, sampler;
    int dimensions;
    bool is_cube;
    float4 position;
    int4 offset;
    bool compares;
    float reference;
};

static uint4 compare(struct lookup lookup, float depth)
{
    bool is_normalized = lookup.image->image.channel_type == JITC_CHANNEL_UNORM;
    float reference = is_normalized ? clamp(lookup.reference, 0.0f, 1.0f) : lookup.reference;
    uint outcome = reference < depth   ? JITC_COMPARE_LESS
                   : reference > depth ? JITC_COMPARE_GREATER
                                       : JITC_COMPARE_EQUAL;
    return as_uint(outcome & lookup.sampler->sampler.compare ? 1.0f : 0.0f);
}

static uint4 read_wrapped(struct lookup lookup, int4 at, int4 size)
{
    const global jitc_sampler *sampler = &lookup.sampler->sampler;

#pragma unroll
    for (int i = 0; i < 3; i++)
        if (i < lookup.dimensions && !lookup.is_cube)
            at[i] = wrap(at[i], size[i], sampler->address_mode[i]);
    if (lookup.is_cube)
        at = wrap_around_cube(at, size);

    const global uint *color = sampler->border.u;
    uint4 border = (uint4)(color[0], color[1], color[2], color[3]);

    uint4 texel = any(at < 0) ? complete(lookup.image, border)
                              : __jitc_image_read(lookup.image, lookup.dimensions, at);
    return lookup.compares ? compare(lookup, as_float(texel.x)) : texel;
}

/* A footprint is the first texel that a filter reads, and the weight of the next on each axis. */
struct footprint {
    int4 size, first;
    float4 fraction;
};

static struct footprint find_footprint(struct lookup lookup, int level, bool is_linear)
{
    int4 size = __jitc_image_size(lookup.image, lookup.dimensions, level);
    float4 texels = lookup.sampler->sampler.unnormalized ? lookup.position
                                                         : lookup.position * convert_float4(size);
    texels = fmin(fmax(is_linear ? texels - 0.5f : texels, -0x1p30f), 0x1p30f);

    int layer = (int)fmin(fmax(rint(lookup.position.z), 0.0f), size.z - 1.0f);
    int4 is_filtered = (int4)(0, 1, 2, 3) < lookup.dimensions;
    int4 first =
        is_filtered ? convert_int4(floor(texels)) + lookup.offset : (int4)(0, 0, layer, level);
    return (struct footprint){ size, first, is_filtered ? texels - floor(texels) : 0.0f };
}

static uint4 filter_level(struct lookup lookup, int level, bool is_linear)
{
    struct footprint footprint = find_footprint(lookup, level, is_linear);
    if (!is_linear)
        return read_wrapped(lookup, footprint.first, footprint.size);

    float4 sum = 0;
#pragma nounroll
    for (int corner = 0; corner < 1 << lookup.dimensions; corner++) {
        int4 step = (int4)(corner, corner >> 1, corner >> 2, 0) & 1;
        float4 weight = step != 0 ? footprint.fraction : 1 - footprint.fraction;
        sum += weight.x * weight.y * weight.z *
               as_float4(read_wrapped(lookup, footprint.first + step, footprint.size));
    }
    return as_uint4(sum);
}

float __jitc_image_lod(descriptor image, float4 along_x, float4 along_y)
{
    float4 size = convert_float4(__jitc_image_size(image, 3, 0));
    along_x *= size;
    along_y *= size;
    return 0.5f * log2(fmax(dot(along_x, along_x), dot(along_y, along_y)));
}

/* Returns how a position on a cube's face changes with the direction. */
float4 __jitc_cube_gradient(float4 direction, float4 change)
{
    int face = face_towards(direction.xyz);
    float3 seen = seen_by_face(direction.xyz, face), moved = seen_by_face(change.xyz, face);
    return (float4)(0.5f * (moved.xy * seen.z - seen.xy * moved.z) / (seen.z * seen.z), 0, 0);
}

/* The fourth component of @direction picks a cube in an array. */
float4 __jitc_cube_position(descriptor image, float4 direction)
{
    int cube = (int)fmin(fmax(rint(direction.w), 0.0f), (float)(image->image.depth / FACES) - 1);
    return position_on_cube(direction.xyz, FACES * cube);
}

static float clamp_lod(descriptor sampler, float lod, float lowest)
{
    return fmin(fmax(lod + sampler->sampler.lod_bias, fmax(lowest, sampler->sampler.min_lod)),
                sampler->sampler.max_lod);
}

/* The result has a fraction if two levels are blended. */
static float choose_level(descriptor image, descriptor sampler, float lod)
{
    float level = fmin(fmax(lod, 0.0f), image->image.levels - 1.0f);
    bool blends = sampler->sampler.mipmap_filter == JITC_FILTER_LINEAR && !holds_integers(image);
    return blends ? level : ceil(level + 0.5f) - 1;
}

uint4 __jitc_image_query_lod(descriptor image, descriptor sampler, float lod)
{
    float level = choose_level(image, sampler, clamp_lod(sampler, lod, -INFINITY));
    return as_uint4((float4)(level, lod + sampler->sampler.lod_bias, 0, 0));
}

uint4 __jitc_image_sample(descriptor image, descriptor sampler, int dimensions, int is_cube,
                          float4 position, int4 offset, float lod, float min_lod, int compares,
                          float reference)
{
    struct lookup lookup = { image,    sampler, dimensions, is_cube,
                             position, offset,  compares,   reference };
    lod = clamp_lod(sampler, lod, min_lod);
    uint filter = lod > 0 ? sampler->sampler.min_filter : sampler->sampler.mag_filter;
    bool is_linear = filter == JITC_FILTER_LINEAR && !holds_integers(image);
    float level = choose_level(image, sampler, lod), blend = level - floor(level);

    uint4 texel = filter_level(lookup, (int)level, is_linear);
    if (blend == 0)
        return texel;
    return as_uint4(
        mix(as_float4(texel), as_float4(filter_level(lookup, (int)level + 1, is_linear)), blend));
}

uint4 __jitc_image_gather(descriptor image, descriptor sampler, int is_cube, float4 position,
                          int4 offset, int component, int compares, float reference)
{
    struct lookup lookup = { image, sampler, 2, is_cube, position, offset, compares, reference };
    struct footprint footprint = find_footprint(lookup, 0, true);
    uint4 result = 0;

    for (int i = 0; i < 4; i++) {
        int4 step = (int4)(i == 1 || i == 2, i < 2, 0, 0);
        result[i] = read_wrapped(lookup, footprint.first + step, footprint.size)[component & 3];
    }
    return result;
}
