/* Calls to OpenCL's builtin libraries, under the names that clang gives their overloads. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define MAX_ARGUMENTS 4
#define LOCAL_AND_GLOBAL_FENCES 3

/* The Itanium ABI writes a vector type once, and refers back to it after that. */
struct mangler {
    const char *vectors[MAX_ARGUMENTS];
    unsigned n_vectors;
};

static const char *mangle_scalar(LLVMTypeRef type, bool is_unsigned)
{
    static const char *const reals[] = { "Dh", "f", "d" };
    static const char *const integers[][2] = {
        { "c", "h" }, { "s", "t" }, { "i", "j" }, { "l", "m" }
    };
    unsigned log_bytes = (unsigned)__builtin_ctz(MAX(bits_of(type), 8) / 8);

    return is_real(type) ? reals[log_bytes - 1] : integers[log_bytes][is_unsigned];
}

static const char *mangle(struct spirv *s, struct mangler *mangler, LLVMTypeRef type,
                          bool is_unsigned)
{
    if (width_of(type) == 1)
        return mangle_scalar(type, is_unsigned);

    const char *vector =
        spirv_format(s, "Dv%u_%s", width_of(type), mangle_scalar(type, is_unsigned));
    for (unsigned i = 0; i < mangler->n_vectors; i++)
        if (strcmp(mangler->vectors[i], vector) == 0)
            return i ? spirv_format(s, "S%u_", i - 1) : "S_";
    return mangler->vectors[mangler->n_vectors++] = vector;
}

LLVMValueRef builtin_call(struct spirv *s, const char *name, struct signature signature,
                          LLVMTypeRef result, LLVMValueRef *arguments, size_t n)
{
    struct mangler mangler = { 0 };
    const char *symbol = spirv_format(s, "_Z%zu%s%s", strlen(name), name, n ? "" : "v");

    if (n > MAX_ARGUMENTS)
        spirv_fail(s, "%s has too many operands", name);
    for (size_t i = 0; i < n; i++) {
        LLVMTypeRef type = LLVMTypeOf(arguments[i]);

        if (signature.pointee && i == n - 1) {
            unsigned space = LLVMGetPointerAddressSpace(type);

            symbol = space ? spirv_format(s, "%sPU3AS%u", symbol, space)
                           : spirv_format(s, "%sP", symbol);
            type = signature.pointee;
        }
        symbol = spirv_format(s, "%s%s", symbol,
                              mangle(s, &mangler, type, signature.unsigned_mask >> i & 1));
    }
    return build_call(s, symbol, result, arguments, n);
}

static LLVMTypeRef widened(struct spirv *s, LLVMTypeRef type)
{
    return ir_lane_type(type) == s->f16 ? ir_shaped_like(type, s->f32) : type;
}

static LLVMValueRef call_widened(struct spirv *s, const char *name, LLVMTypeRef pointee,
                                 LLVMValueRef *arguments, size_t n)
{
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    LLVMValueRef *wide = NEW(s, LLVMValueRef, n);

    for (size_t i = 0; i < n; i++)
        wide[i] = ir_lane_type(LLVMTypeOf(arguments[i])) == s->f16
                      ? build_resize(s, arguments[i], s->f32, true)
                      : arguments[i];

    LLVMValueRef result =
        builtin_call(s, name, (struct signature){ .pointee = pointee }, widened(s, type), wide, n);
    return build_resize(s, result, type, true);
}

LLVMValueRef builtin_math(struct spirv *s, const char *name, LLVMValueRef *arguments, size_t n)
{
    return call_widened(s, name, NULL, arguments, n);
}

/* The second result always goes through private memory, for which every library has an overload. */
LLVMValueRef builtin_math_pair(struct spirv *s, const char *name, LLVMValueRef *arguments, size_t n,
                               LLVMTypeRef second, LLVMValueRef *ret_second)
{
    LLVMTypeRef stored = is_real(second) ? widened(s, second) : ir_shaped_like(second, s->i32);
    LLVMValueRef *all = memcpy(NEW(s, LLVMValueRef, n + 1), arguments, n * sizeof(LLVMValueRef));

    all[n] = build_temporary(s, stored, 1);
    LLVMValueRef first = call_widened(s, name, stored, all, n + 1);
    *ret_second = build_resize(s, build_load(s, stored, all[n], 0), second, true);
    return first;
}

LLVMValueRef builtin_dimensions(struct spirv *s, const char *name)
{
    LLVMValueRef parts[3];

    for (unsigned i = 0; i < 3; i++)
        parts[i] = builtin_call(s, name, (struct signature){ .unsigned_mask = 1 }, s->i64,
                                VALUES(int32(s, i)));
    return build_whole(s, LLVMVectorType(s->i64, 3), parts, 3);
}

LLVMValueRef builtin_linear_id(struct spirv *s, LLVMValueRef id, LLVMValueRef size)
{
    LLVMValueRef row =
        int_add(s, build_part(s, id, 1), int_mul(s, build_part(s, size, 1), build_part(s, id, 2)));

    return int_add(s, build_part(s, id, 0), int_mul(s, build_part(s, size, 0), row));
}

LLVMValueRef builtin_local_index(struct spirv *s)
{
    LLVMValueRef id = builtin_dimensions(s, "get_local_id");

    return builtin_linear_id(s, id, builtin_dimensions(s, "get_local_size"));
}

LLVMValueRef builtin_barrier(struct spirv *s)
{
    return builtin_call(s, "barrier", (struct signature){ .unsigned_mask = 1 }, s->none,
                        VALUES(int32(s, LOCAL_AND_GLOBAL_FENCES)));
}
