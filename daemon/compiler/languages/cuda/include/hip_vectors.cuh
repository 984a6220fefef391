/* HIP's vectors have arithmetic. The template has ROCm's name, so kernels have the same symbols
 * under either prelude. */
#pragma once

template <class T, unsigned N> struct __jitc_lanes;
template <class T> struct __jitc_lanes<T, 1> { T x; };
template <class T> struct __align__(2 * sizeof(T)) __jitc_lanes<T, 2> { T x, y; };
template <class T> struct __jitc_lanes<T, 3> { T x, y, z; };
template <class T> struct __align__(4 * sizeof(T)) __jitc_lanes<T, 4> { T x, y, z, w; };

#define __JITC_OPERATOR(op)                                                                        \
    __JITC_ANYWHERE HIP_vector_type &operator op##=(const HIP_vector_type &other)                  \
    {                                                                                              \
        for (unsigned i = 0; i < N; i++)                                                           \
            ((T *)this)[i] op##= ((const T *)&other)[i];                                           \
        return *this;                                                                              \
    }                                                                                              \
    __JITC_ANYWHERE HIP_vector_type &operator op##=(T other)                                       \
    { return *this op##= HIP_vector_type(other); }                                                 \
    friend __JITC_ANYWHERE HIP_vector_type operator op(HIP_vector_type a, HIP_vector_type b)       \
    { return a op##= b; }                                                                          \
    friend __JITC_ANYWHERE HIP_vector_type operator op(HIP_vector_type a, T b)                     \
    { return a op##= b; }                                                                          \
    friend __JITC_ANYWHERE HIP_vector_type operator op(T a, HIP_vector_type b)                     \
    { return HIP_vector_type(a) op##= b; }

template <class T, unsigned N> struct HIP_vector_type : __jitc_lanes<T, N> {
    HIP_vector_type() = default;
    __JITC_ANYWHERE explicit HIP_vector_type(T all)
    {
        for (unsigned i = 0; i < N; i++)
            ((T *)this)[i] = all;
    }
    template <class... U, bool (*)[N > 1 && sizeof...(U) == N ? 1 : -1] = nullptr>
    __JITC_ANYWHERE constexpr HIP_vector_type(U... lanes) : __jitc_lanes<T, N>{ T(lanes)... } {}

    __JITC_OPERATOR(+) __JITC_OPERATOR(-) __JITC_OPERATOR(*) __JITC_OPERATOR(/)
    __JITC_OPERATOR(%) __JITC_OPERATOR(&) __JITC_OPERATOR(|) __JITC_OPERATOR(^)
    __JITC_OPERATOR(<<) __JITC_OPERATOR(>>)

    __JITC_ANYWHERE HIP_vector_type operator-() const { return *this * T(-1); }
    __JITC_ANYWHERE HIP_vector_type operator~() const { return *this ^ T(-1); }
    friend __JITC_ANYWHERE bool operator==(HIP_vector_type a, HIP_vector_type b)
    {
        for (unsigned i = 0; i < N; i++)
            if (((T *)&a)[i] != ((T *)&b)[i])
                return false;
        return true;
    }
    friend __JITC_ANYWHERE bool operator!=(HIP_vector_type a, HIP_vector_type b)
    { return !(a == b); }
};

#define __JITC_VECTORS(name, T)                                                                    \
    typedef HIP_vector_type<__jitc_lane_of<T>::type, 1> name##1;                                   \
    typedef HIP_vector_type<__jitc_lane_of<T>::type, 2> name##2;                                   \
    typedef HIP_vector_type<__jitc_lane_of<T>::type, 3> name##3;                                   \
    typedef HIP_vector_type<__jitc_lane_of<T>::type, 4> name##4;                                   \
    __JITC_MAKE_VECTORS(name, T)

template <class T> struct __jitc_lane_of { typedef T type; };
template <> struct __jitc_lane_of<signed char> { typedef char type; };
__JITC_EACH_VECTOR(__JITC_VECTORS)
