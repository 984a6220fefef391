/* Texture and surface objects. */
#pragma once

template <class T> struct __jitc_lane { typedef __typeof__(((T *)0)->x) type; };
#define __JITC_SCALAR(name, T) template <> struct __jitc_lane<T> { typedef T type; };
__JITC_EACH_VECTOR(__JITC_SCALAR)
__JITC_SCALAR(, char)

/* A texture gives four words, of which a texel of type T takes one for each lane. */
template <class T> struct __jitc_texel {
    typedef typename __jitc_lane<T>::type lane;
    _Static_assert(__is_arithmetic(lane) && sizeof(lane) <= 4 && sizeof(T) == __alignof__(T) &&
                   sizeof(T) <= 4 * sizeof(lane), "a texture has no texels of this type");
    static const bool is_float = __is_floating_point(lane), is_signed = __is_signed(lane);
    unsigned words[4];

    __device__ __forceinline__ void give(T *texel) const
    {
        for (unsigned i = 0; i < sizeof(T) / sizeof(lane); i++)
            __builtin_memcpy((lane *)texel + i, words + i, sizeof(lane));
    }
};

/* The operands of an instruction are named after the parameters that they come from. */
#define __JITC_REAL(name) [name] "f"(name)
#define __JITC_WHOLE(name) [name] "r"(name)
#define __JITC_X __JITC_REAL(x)
#define __JITC_XY __JITC_X, __JITC_REAL(y)
#define __JITC_XYZ __JITC_XY, __JITC_REAL(z)

#define __JITC_SAMPLE(before, after, ...)                                                          \
    if (found.is_float) __JITC_SAMPLE_AS(before ".v4.f32" after, __VA_ARGS__);                     \
    else if (found.is_signed) __JITC_SAMPLE_AS(before ".v4.s32" after, __VA_ARGS__);               \
    else __JITC_SAMPLE_AS(before ".v4.u32" after, __VA_ARGS__)
#define __JITC_SAMPLE_AS(text, ...)                                                                \
    asm(text : "=r"(found.words[0]), "=r"(found.words[1]), "=r"(found.words[2]),                   \
               "=r"(found.words[3]), [resident] "=r"(is_resident)                                  \
             : [texture] "l"(texture), __VA_ARGS__)
#define __JITC_SAMPLE_DENSE(instruction, type, place, ...)                                         \
    __JITC_SAMPLE(instruction, type " {%0, %1, %2, %3}, [%[texture], " place ";", __VA_ARGS__)
#define __JITC_SAMPLE_SPARSE(instruction, type, place, ...)                                        \
    __JITC_SAMPLE("{ .reg .pred p; " instruction, type " {%0, %1, %2, %3}|p, [%[texture], " place  \
                  "; selp.u32 %[resident], 1, 0, p; }", __VA_ARGS__);                              \
    *resident = is_resident

/* Each function has a form that returns the texel, and one that takes its address. */
#define __JITC_FORMS(name, parameters, arguments, ...)                                             \
    template <class T>                                                                             \
    __JITC_DEVICE void name(T *texel, cudaTextureObject_t texture, __JITC_UNWRAP parameters)       \
    {                                                                                              \
        __jitc_texel<T> found;                                                                     \
        unsigned is_resident;                                                                      \
        __VA_ARGS__;                                                                               \
        found.give(texel);                                                                         \
    }                                                                                              \
    template <class T> __JITC_DEVICE T name(cudaTextureObject_t texture, __JITC_UNWRAP parameters) \
    {                                                                                              \
        T texel;                                                                                   \
        name(&texel, texture, __JITC_UNWRAP arguments);                                            \
        return texel;                                                                              \
    }
#define __JITC_DENSE(name, parameters, arguments, shape, ...)                                      \
    __JITC_FORMS(name, parameters, arguments, __JITC_SAMPLE_DENSE("tex" shape, ".f32", __VA_ARGS__))
#define __JITC_SPARSE(name, parameters, arguments, shape, ...)                                     \
    __JITC_DENSE(name, parameters, arguments, shape, __VA_ARGS__)                                  \
    __JITC_FORMS(name, (__JITC_UNWRAP parameters, bool *resident),                                 \
                 (__JITC_UNWRAP arguments, resident),                                              \
                 __JITC_SAMPLE_SPARSE("tex" shape, ".f32", __VA_ARGS__))

#define __JITC_SLOPES_1 ", {%[dx]}, {%[dy]}"
#define __JITC_SLOPES_2 ", {%[xx], %[xy]}, {%[yx], %[yy]}"
#define __JITC_SLOPES_3 ", {%[xx], %[xy], %[xz], %[xz]}, {%[yx], %[yy], %[yz], %[yz]}"
#define __JITC_SLOPE_VALUES_1 __JITC_REAL(dx), __JITC_REAL(dy)
#define __JITC_SLOPE_VALUES_2 [xx] "f"(dx.x), [xy] "f"(dx.y), [yx] "f"(dy.x), [yy] "f"(dy.y)
#define __JITC_SLOPE_VALUES_3 __JITC_SLOPE_VALUES_2, [xz] "f"(dx.z), [yz] "f"(dy.z)

/* A shape is sampled at its first level, at a given one, or at that of two slopes. */
#define __JITC_TEXTURE(KIND, name, shape, rank, Slope, parameters, arguments, place, ...)          \
    KIND(name, parameters, arguments, shape, place "]", __VA_ARGS__)                               \
    KIND(name##Lod, (__JITC_UNWRAP parameters, float level), (__JITC_UNWRAP arguments, level),     \
         ".level" shape, place "], %[level]", __VA_ARGS__, __JITC_REAL(level))                     \
    KIND(name##Grad, (__JITC_UNWRAP parameters, Slope dx, Slope dy),                               \
         (__JITC_UNWRAP arguments, dx, dy), ".grad" shape, place "]" __JITC_SLOPES_##rank,         \
         __VA_ARGS__, __JITC_SLOPE_VALUES_##rank)

__JITC_TEXTURE(__JITC_DENSE, tex1D, ".1d", 1, float, (float x), (x), "{%[x]}", __JITC_X)
__JITC_TEXTURE(__JITC_SPARSE, tex2D, ".2d", 2, float2, (float x, float y), (x, y), "{%[x], %[y]}",
               __JITC_XY)
__JITC_TEXTURE(__JITC_SPARSE, tex3D, ".3d", 3, float4, (float x, float y, float z), (x, y, z),
               "{%[x], %[y], %[z], %[z]}", __JITC_XYZ)
__JITC_TEXTURE(__JITC_DENSE, tex1DLayered, ".a1d", 1, float, (float x, int layer), (x, layer),
               "{%[layer], %[x]}", __JITC_X, __JITC_WHOLE(layer))
__JITC_TEXTURE(__JITC_SPARSE, tex2DLayered, ".a2d", 2, float2, (float x, float y, int layer),
               (x, y, layer), "{%[layer], %[x], %[y], %[y]}", __JITC_XY, __JITC_WHOLE(layer))
__JITC_TEXTURE(__JITC_DENSE, texCubemap, ".cube", 3, float4, (float x, float y, float z), (x, y, z),
               "{%[x], %[y], %[z], %[z]}", __JITC_XYZ)
__JITC_TEXTURE(__JITC_DENSE, texCubemapLayered, ".acube", 3, float4,
               (float x, float y, float z, int layer), (x, y, z, layer),
               "{%[layer], %[x], %[y], %[z]}", __JITC_XYZ, __JITC_WHOLE(layer))
__JITC_FORMS(tex1Dfetch, (int x), (x),
             __JITC_SAMPLE_DENSE("tex.1d", ".s32", "{%[x]}]", __JITC_WHOLE(x)))

#define __JITC_GATHER(SAMPLE)                                                                      \
    if (lane == 1) { SAMPLE("tld4.g.2d", ".f32", "{%[x], %[y]}]", __JITC_XY); }                    \
    else if (lane == 2) { SAMPLE("tld4.b.2d", ".f32", "{%[x], %[y]}]", __JITC_XY); }               \
    else if (lane == 3) { SAMPLE("tld4.a.2d", ".f32", "{%[x], %[y]}]", __JITC_XY); }               \
    else { SAMPLE("tld4.r.2d", ".f32", "{%[x], %[y]}]", __JITC_XY); }
__JITC_FORMS(tex2Dgather, (float x, float y, int lane = 0), (x, y, lane),
             __JITC_GATHER(__JITC_SAMPLE_DENSE))
__JITC_FORMS(tex2Dgather, (float x, float y, bool *resident, int lane = 0), (x, y, resident, lane),
             __JITC_GATHER(__JITC_SAMPLE_SPARSE))

/* A surface holds bytes, so only the size of a type matters. */
#define __JITC_BY_MODE(MOVE, way, instruction, ...)                                                \
    if (mode == cudaBoundaryModeZero) { __JITC_BY_SIZE(MOVE, way, instruction, ".zero", __VA_ARGS__); } \
    else if (mode == cudaBoundaryModeClamp)                                                        \
    { __JITC_BY_SIZE(MOVE, way, instruction, ".clamp", __VA_ARGS__); }                             \
    else { __JITC_BY_SIZE(MOVE, way, instruction, ".trap", __VA_ARGS__); }
#define __JITC_ON_SURFACE(parameters)                                                              \
    cudaSurfaceObject_t surface, __JITC_UNWRAP parameters,                                         \
    cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
#define __JITC_SURFACE(name, shape, parameters, arguments, place, ...)                             \
    template <class T> __JITC_DEVICE T name##read(__JITC_ON_SURFACE(parameters))                   \
    {                                                                                              \
        __jitc_registers<T> data;                                                                  \
        __JITC_BY_MODE(__JITC_READ, "=", "suld.b" shape, "[%[surface], " place "]", "memory",      \
                       [surface] "l"(surface), __VA_ARGS__)                                        \
        return data.get();                                                                         \
    }                                                                                              \
    template <class T> __JITC_DEVICE void name##read(T *value, __JITC_ON_SURFACE(parameters))      \
    { *value = name##read<T>(surface, __JITC_UNWRAP arguments, mode); }                            \
    template <class T> __JITC_DEVICE void name##write(T value, __JITC_ON_SURFACE(parameters))      \
    {                                                                                              \
        __jitc_registers<T> data;                                                                  \
        data.set(value);                                                                           \
        __JITC_BY_MODE(__JITC_WRITE, "", "sust.b" shape, "[%[surface], " place "]",                \
                       [surface] "l"(surface), __VA_ARGS__)                                        \
    }
#define __JITC_LAYERED_SURFACE(name)                                                               \
    __JITC_SURFACE(name, ".a2d", (int x, int y, int layer), (x, y, layer),                         \
                   "{%[layer], %[x], %[y], %[y]}", __JITC_WHOLE(x), __JITC_WHOLE(y),               \
                   __JITC_WHOLE(layer))

__JITC_SURFACE(surf1D, ".1d", (int x), (x), "{%[x]}", __JITC_WHOLE(x))
__JITC_SURFACE(surf2D, ".2d", (int x, int y), (x, y), "{%[x], %[y]}", __JITC_WHOLE(x),
               __JITC_WHOLE(y))
__JITC_SURFACE(surf3D, ".3d", (int x, int y, int z), (x, y, z), "{%[x], %[y], %[z], %[z]}",
               __JITC_WHOLE(x), __JITC_WHOLE(y), __JITC_WHOLE(z))
__JITC_SURFACE(surf1DLayered, ".a1d", (int x, int layer), (x, layer), "{%[layer], %[x]}",
               __JITC_WHOLE(x), __JITC_WHOLE(layer))
__JITC_LAYERED_SURFACE(surf2DLayered)
__JITC_LAYERED_SURFACE(surfCubemap)
__JITC_LAYERED_SURFACE(surfCubemapLayered)
