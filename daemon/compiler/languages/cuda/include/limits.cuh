/* clang's math overloads ask <limits> which types are numbers. A source that includes it gets no
 * such file, and so the host's headers. */
#ifndef __JITC_IN_PRELUDE
#include_next <limits>
#else
namespace std {
template <class T> struct numeric_limits {
    static const bool is_specialized = __is_arithmetic(T);
    static const bool is_integer = __is_integral(T);
};
}
#endif
