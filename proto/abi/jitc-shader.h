/* What a shader compiled to native code finds in memory. This is jitc's own ABI, for software and
 * compute rasterizers: a hardware Vulkan driver takes the SPIR-V, or sends its own LLVM IR.
 *
 * The layouts are the same on every target. Addresses are those of the device that runs the shader.
 */
#ifndef JITC_SHADER_H
#define JITC_SHADER_H

#include <stdint.h>

/* Vertex and fragment shaders are launched in one dimension, in work-groups of this size. */
#define JITC_SHADER_BATCH_GROUP 64

/* Buffers start at a multiple of this. */
#define JITC_SHADER_BUFFER_ALIGNMENT 16

enum jitc_channel_type {
    JITC_CHANNEL_UNORM, /* 1 or 2 bytes */
    JITC_CHANNEL_SNORM, /* 1 or 2 bytes */
    JITC_CHANNEL_UINT,  /* 1, 2 or 4 bytes */
    JITC_CHANNEL_SINT,  /* 1, 2 or 4 bytes */
    JITC_CHANNEL_FLOAT, /* 2 or 4 bytes */
    JITC_CHANNEL_SRGB,  /* 1 byte; alpha is linear */
};

/* This enumeration and the next two have Vulkan's values. */
enum jitc_filter {
    JITC_FILTER_NEAREST,
    JITC_FILTER_LINEAR,
};

enum jitc_address_mode {
    JITC_ADDRESS_REPEAT,
    JITC_ADDRESS_MIRRORED_REPEAT,
    JITC_ADDRESS_CLAMP_TO_EDGE,
    JITC_ADDRESS_CLAMP_TO_BORDER,
    JITC_ADDRESS_MIRROR_CLAMP_TO_EDGE,
};

/* A depth comparison passes if the outcome of "reference against texel" is among the bits set. */
enum jitc_compare {
    JITC_COMPARE_LESS = 1,
    JITC_COMPARE_EQUAL = 2,
    JITC_COMPARE_GREATER = 4,
};

/* Texels in linear memory. Each mipmap level after the first is tightly packed, and starts where
 * the one before it ends; the first ends after depth * slice_pitch bytes. */
typedef struct jitc_image {
    uint32_t width, height;          /* the height of a 1D image is 1 */
    uint32_t depth;                  /* slices of a 3D image, layers of an array, else 1 */
    uint32_t levels;                 /* at least 1 */
    uint64_t row_pitch, slice_pitch; /* in bytes */
    uint8_t channels;                /* 1 to 4 */
    uint8_t channel_size;            /* in bytes */
    uint8_t channel_type;            /* enum jitc_channel_type */
    uint8_t bgra;                    /* 1 if blue is stored first */
} jitc_image;

typedef struct jitc_sampler {
    uint8_t mag_filter, min_filter, mipmap_filter; /* enum jitc_filter */
    uint8_t address_mode[3];                       /* enum jitc_address_mode */
    uint8_t unnormalized;                          /* 1 if coordinates count texels */
    uint8_t compare;                               /* bits of enum jitc_compare */
    float lod_bias, min_lod, max_lod;
    union {
        float f[4];
        uint32_t u[4]; /* for images of integers */
    } border;
} jitc_sampler;

/* One element of a binding, unless the binding is a single buffer, which is passed as a pointer.
 * Fill in the parts that the binding's kind has. */
typedef struct jitc_descriptor {
    uint64_t address; /* of the buffer or the texels */
    uint64_t size;    /* of the buffer, in bytes */
    jitc_image image;
    jitc_sampler sampler;
} jitc_descriptor;

/* Each location of an input or an output has four 32-bit components. */
#define JITC_LOCATION_SIZE 16

/* What a vertex shader writes for each vertex. Its outputs follow, by location. */
typedef struct jitc_vertex {
    float position[4];
    float point_size;
    uint32_t reserved[3];
} jitc_vertex;

/* A value over a primitive: dx * x + dy * y + origin, with the centres of pixels at halves. */
typedef struct jitc_plane {
    float dx, dy;
    union {
        float origin;
        uint32_t flat; /* the bits of a flat input */
    } at;
} jitc_plane;

/* A primitive's planes. That of an input is JITC_PLANE_INPUTS + 4 * location + component; for
 * perspective interpolation it describes the input divided by w. */
enum {
    JITC_PLANE_DEPTH,
    JITC_PLANE_INVERSE_W,
    JITC_PLANE_INPUTS,
};

/* 2x2 fragments of one primitive. Fragment i is at (x + i % 2, y + i / 2). */
typedef struct jitc_quad {
    int32_t x, y;
    uint32_t first_plane; /* where the primitive's planes start in the array of planes */
    uint16_t coverage;    /* bit i: fragment i is inside the primitive */
    uint16_t front_facing;
} jitc_quad;

/* What a fragment shader writes for each fragment, four to a quad. Its outputs follow, by location.
 */
typedef struct jitc_fragment {
    float depth;
    uint32_t alive; /* 1 if it was covered and not discarded */
    uint32_t reserved[2];
} jitc_fragment;

#endif
