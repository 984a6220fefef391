/* Matrices, which are arrays of column vectors. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

static struct value checked(struct spirv *s, struct value matrix)
{
    if (matrix.type->kind != TYPE_MATRIX)
        spirv_fail(s, "an operand is not a matrix");
    return matrix;
}

static LLVMValueRef cell(struct spirv *s, struct value matrix, unsigned column, unsigned row)
{
    return build_part(s, build_part(s, matrix.llvm, column), row);
}

static LLVMValueRef times_vector(struct spirv *s, struct value matrix, LLVMValueRef vector)
{
    LLVMValueRef sum = real_mul(s, build_part(s, matrix.llvm, 0), build_part(s, vector, 0));

    for (unsigned i = 1; i < matrix.type->length; i++)
        sum =
            real_add(s, sum, real_mul(s, build_part(s, matrix.llvm, i), build_part(s, vector, i)));
    return sum;
}

static LLVMValueRef row_of(struct spirv *s, struct value matrix, unsigned row)
{
    LLVMValueRef cells[MAX_COLUMNS];

    for (unsigned i = 0; i < matrix.type->length; i++)
        cells[i] = cell(s, matrix, i, row);
    return build_whole(s, type_child(s, result_type(s), row)->llvm, cells, matrix.type->length);
}

/* Returns column @i of the result, or component @i if the result is a vector. */
static LLVMValueRef result_part(struct spirv *s, unsigned i)
{
    struct value a = operand_value(s, 0);

    switch (s->at->opcode) {
    case SpvOpTranspose:
        return row_of(s, checked(s, a), i);
    case SpvOpMatrixTimesScalar:
        return real_mul(s, build_part(s, a.llvm, i), operand(s, 1));
    case SpvOpVectorTimesMatrix:
        return build_dot(s, a.llvm, build_part(s, operand(s, 1), i));
    case SpvOpMatrixTimesMatrix:
        return times_vector(s, checked(s, a), build_part(s, operand(s, 1), i));
    default:
        return real_mul(s, a.llvm, build_part(s, operand(s, 1), i));
    }
}

static LLVMValueRef part_by_part(struct spirv *s)
{
    const struct type *type = result_type(s);
    LLVMValueRef whole = constant_null(s, type);

    for (unsigned i = 0; i < type->length; i++)
        whole = build_with_part(s, whole, i, result_part(s, i));
    return whole;
}

LLVMValueRef matrix_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpMatrixTimesVector:
        return times_vector(s, checked(s, operand_value(s, 0)), operand(s, 1));
    case SpvOpTranspose:
    case SpvOpMatrixTimesScalar:
    case SpvOpVectorTimesMatrix:
    case SpvOpMatrixTimesMatrix:
    case SpvOpOuterProduct:
        return part_by_part(s);
    default:
        return NULL;
    }
}

/* Returns the determinant of the columns and rows whose bits are set in the two masks. */
static LLVMValueRef minor_of(struct spirv *s, struct value matrix, unsigned columns, unsigned rows)
{
    unsigned column = (unsigned)__builtin_ctz(columns), other_columns = columns & (columns - 1);
    LLVMValueRef sum = NULL;

    for (unsigned left = rows, n = 0; left; left &= left - 1, n++) {
        unsigned row = (unsigned)__builtin_ctz(left);
        LLVMValueRef term = cell(s, matrix, column, row);

        if (other_columns)
            term = real_mul(s, term, minor_of(s, matrix, other_columns, rows & ~(1U << row)));
        sum = sum ? build_binary(s, n % 2 ? LLVMFSub : LLVMFAdd, sum, term) : term;
    }
    return sum;
}

static unsigned all_columns(struct spirv *s, struct value matrix)
{
    if (checked(s, matrix).type->length != matrix.type->element->length)
        spirv_fail(s, "a matrix is not square");
    return (1U << matrix.type->length) - 1;
}

LLVMValueRef matrix_determinant(struct spirv *s, struct value matrix)
{
    return minor_of(s, matrix, all_columns(s, matrix), all_columns(s, matrix));
}

LLVMValueRef matrix_inverse(struct spirv *s, struct value matrix)
{
    unsigned all = all_columns(s, matrix), n = matrix.type->length;
    LLVMValueRef determinant = matrix_determinant(s, matrix);
    LLVMValueRef scale = real_div(s, real_like(determinant, 1), determinant);
    LLVMValueRef columns[MAX_COLUMNS], cells[MAX_COLUMNS];

    for (unsigned column = 0; column < n; column++) {
        for (unsigned row = 0; row < n; row++) {
            cells[row] = minor_of(s, matrix, all & ~(1U << row), all & ~(1U << column));
            if ((row + column) % 2)
                cells[row] = LLVMBuildFNeg(s->builder, cells[row], "");
        }
        columns[column] = real_mul(s, build_whole(s, matrix.type->element->llvm, cells, n), scale);
    }
    return build_whole(s, matrix.type->llvm, columns, n);
}
