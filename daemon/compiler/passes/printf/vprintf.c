#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/ir/module.h"
#include "daemon/compiler/passes/printf/call.h"
#include "daemon/compiler/passes/printf/printf.h"

/* CUDA prints the conversions of any further arguments as text. */
#define MAX_ARGUMENTS 32

struct batch {
    const struct printf_call *call;
    struct buffer format;
    LLVMValueRef values[MAX_ARGUMENTS];
    unsigned count;
    LLVMValueRef status; /* negative if any vprintf() so far has failed */
};

static LLVMValueRef generic(const struct printf_call *call, LLVMValueRef pointer)
{
    return LLVMBuildPointerCast(call->builder, pointer,
                                LLVMPointerTypeInContext(call->comp->llvm, SPACE_GENERIC), "");
}

/* vprintf() takes its values as a struct with the natural alignments. */
static void flush(struct batch *batch)
{
    const struct printf_call *call = batch->call;
    LLVMTypeRef types[MAX_ARGUMENTS];
    for (unsigned i = 0; i < batch->count; i++)
        types[i] = LLVMTypeOf(batch->values[i]);

    LLVMTypeRef type = LLVMStructTypeInContext(call->comp->llvm, types, batch->count, false);
    LLVMValueRef values = batch->count > 0
                              ? LLVMBuildAlloca(call->builder, type, "")
                              : LLVMConstNull(LLVMPointerTypeInContext(call->comp->llvm, 0));
    for (unsigned i = 0; i < batch->count; i++)
        LLVMBuildStore(call->builder, batch->values[i],
                       LLVMBuildStructGEP2(call->builder, type, values, i, ""));

    LLVMValueRef format = ir_add_string(call->module, buffer_string(&batch->format), SPACE_GLOBAL);
    LLVMValueRef arguments[] = { generic(call, format), values };
    LLVMValueRef status =
        ir_build_call(call->builder, "vprintf", LLVMTypeOf(batch->status), arguments, 2);
    batch->status = LLVMBuildOr(call->builder, batch->status, status, "");
    batch->count = 0;
    buffer_truncate(&batch->format, 0);
}

static LLVMValueRef build_argument(const struct printf_call *call, const struct printf_part *part,
                                   unsigned lane)
{
    if (part->piece.kind != PRINTF_STRING)
        return printf_build_number(call, part, lane);
    return generic(call, part->literal ? ir_add_string(call->module, part->literal, SPACE_GLOBAL)
                                       : part->value);
}

static void add_conversion(struct batch *batch, const struct printf_part *part)
{
    const struct printf_call *call = batch->call;
    for (unsigned lane = 0; lane < part->piece.lanes; lane++) {
        if (batch->count == MAX_ARGUMENTS)
            flush(batch);
        batch->values[batch->count++] = build_argument(call, part, lane);
        buffer_printf(&batch->format, "%s%s", lane > 0 ? "," : "", part->piece.c_format);
    }
}

static void build(const struct printf_call *call)
{
    struct batch batch = { .call = call, .status = ir_u32(call->comp->llvm, 0) };
    for (size_t i = 0; i < call->part_count; i++) {
        const struct printf_part *part = &call->parts[i];
        if (part->value)
            add_conversion(&batch, part);
        else if (part->piece.text[0] == '%')
            buffer_add_string(&batch.format, "%%");
        else
            buffer_add(&batch.format, part->piece.text, part->piece.length);
    }
    flush(&batch);
    buffer_free(&batch.format);

    /* CUDA returns a count, and OpenCL 0 or -1, which is the count's sign bit in every bit. */
    LLVMBuildRet(call->builder,
                 LLVMBuildAShr(call->builder, batch.status, ir_u32(call->comp->llvm, 31), ""));
}

int printf_lower_to_vprintf(struct compilation *comp, LLVMModuleRef module)
{
    return printf_replace_calls(comp, module, build, NULL);
}
