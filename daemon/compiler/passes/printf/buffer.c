#include <llvm-c/Target.h>
#include <sys/param.h>

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/ir/module.h"
#include "daemon/compiler/passes/printf/call.h"
#include "daemon/compiler/passes/printf/printf.h"

#define WORD 4u
/* ROCm takes a first word of zero for a null pointer. */
#define EMPTY_STRING_WORD 0xffffff00u
/* "..." and a NUL. */
#define CUT_MARK_WORD 0x002e2e2eu
#define BUFFER_STRING_MAX 255u

/* The standard allows only literals for %s, but one may be chosen at run time or passed to a
 * helper, and programs print from tables and buffers too. A record's size is fixed, so it has room
 * for the longest string that there may be. */
struct string_bounds {
    uint32_t longest_constant;
    bool has_constant_buffers;
};

struct writer {
    const struct printf_call *call;
    LLVMBuilderRef builder;
    LLVMContextRef llvm;
    LLVMValueRef memory;
    uint32_t size;
};

static void store(struct writer *writer, LLVMValueRef value, uint32_t size)
{
    LLVMValueRef place = ir_build_offset(writer->builder, writer->memory, writer->size);
    LLVMSetAlignment(LLVMBuildStore(writer->builder, value, place), WORD);
    writer->size += size;
}

static void store_word(struct writer *writer, uint32_t word)
{
    store(writer, ir_u32(writer->llvm, word), WORD);
}

static void store_literal(struct writer *writer, const char *text)
{
    size_t size = strlen(text) + 1;
    for (size_t i = 0; i < size; i += WORD) {
        uint32_t word = size == 1 ? EMPTY_STRING_WORD : 0;
        memcpy(&word, text + i, MIN(WORD, size - i));
        store_word(writer, word);
    }
}

static uint64_t longest_byte_array(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMArrayTypeKind) {
        LLVMTypeRef element = LLVMGetElementType(type);
        return element == LLVMInt8TypeInContext(LLVMGetTypeContext(type))
                   ? LLVMGetArrayLength2(type)
                   : longest_byte_array(element);
    }
    uint64_t longest = 0;
    unsigned count =
        LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMCountStructElementTypes(type) : 0;
    for (unsigned i = 0; i < count; i++) {
        uint64_t length = longest_byte_array(LLVMStructGetTypeAtIndex(type, i));
        longest = MAX(longest, length);
    }
    return longest;
}

static struct string_bounds find_string_bounds(const struct compilation *comp, LLVMModuleRef module)
{
    uint64_t longest = 0;
    FOR_EACH_VARIABLE (variable, module) {
        uint64_t length = ir_points_to(variable, SPACE_LOCAL)
                              ? 0
                              : longest_byte_array(LLVMGlobalGetValueType(variable));
        longest = MAX(longest, length);
    }

    struct string_bounds bounds = { .longest_constant = (uint32_t)MIN(longest, PRINTF_FIELD_MAX) };
    for (size_t i = 0; i < comp->program.kernel_count; i++) {
        LLVMValueRef kernel = LLVMGetNamedFunction(module, comp->program.kernels[i]->symbol);
        for (unsigned j = 0; j < LLVMCountParams(kernel); j++)
            bounds.has_constant_buffers |= ir_points_to(LLVMGetParam(kernel, j), SPACE_CONSTANT);
    }
    return bounds;
}

static uint32_t room_for_string(const struct string_bounds *bounds, LLVMValueRef string)
{
    uint32_t longest = bounds->longest_constant;
    if (bounds->has_constant_buffers || !ir_points_to(string, SPACE_CONSTANT))
        longest = MAX(longest, BUFFER_STRING_MAX);
    return ALIGN_UP(longest + 1, WORD) + WORD;
}

static LLVMValueRef build_has_character(LLVMBuilderRef builder, LLVMValueRef string,
                                        LLVMValueRef index)
{
    LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetBuilderContext(builder));
    LLVMValueRef place = LLVMBuildGEP2(builder, byte, string, &index, 1, "");
    return LLVMBuildIsNotNull(builder, LLVMBuildLoad2(builder, byte, place, ""), "");
}

/* Copies up to the NUL, or up to the last word, which ends any string and shows that it was cut. */
static void store_string(struct writer *writer, LLVMValueRef string)
{
    LLVMBuilderRef builder = writer->builder;
    LLVMTypeRef byte = LLVMInt8TypeInContext(writer->llvm);
    uint32_t room = room_for_string(writer->call->context, string);
    LLVMValueRef place = ir_build_offset(builder, writer->memory, writer->size);
    store_word(writer, EMPTY_STRING_WORD);
    writer->size += room - 2 * WORD;

    LLVMBasicBlockRef from[2] = { LLVMGetInsertBlock(builder) };
    from[1] = LLVMAppendBasicBlockInContext(writer->llvm, writer->call->function, "copy");
    LLVMBasicBlockRef done =
        LLVMAppendBasicBlockInContext(writer->llvm, writer->call->function, "");
    LLVMBuildBr(builder, from[1]);

    LLVMPositionBuilderAtEnd(builder, from[1]);
    LLVMValueRef index = LLVMBuildPhi(builder, LLVMInt32TypeInContext(writer->llvm), "");
    LLVMValueRef character =
        LLVMBuildLoad2(builder, byte, LLVMBuildGEP2(builder, byte, string, &index, 1, ""), "");
    LLVMBuildStore(builder, character, LLVMBuildGEP2(builder, byte, place, &index, 1, ""));
    LLVMValueRef indices[2] = { ir_u32(writer->llvm, 0),
                                LLVMBuildAdd(builder, index, ir_u32(writer->llvm, 1), "") };
    LLVMAddIncoming(index, indices, from, 2);
    LLVMValueRef has_room =
        LLVMBuildICmp(builder, LLVMIntULT, indices[1], ir_u32(writer->llvm, room - WORD), "");
    LLVMValueRef goes_on = LLVMBuildIsNotNull(builder, character, "");
    LLVMBuildCondBr(builder, LLVMBuildAnd(builder, has_room, goes_on, ""), from[1], done);

    LLVMPositionBuilderAtEnd(builder, done);
    LLVMValueRef next = LLVMBuildSelect(builder, goes_on, indices[1], index, "");
    store(writer,
          LLVMBuildSelect(builder, build_has_character(builder, string, next),
                          ir_u32(writer->llvm, CUT_MARK_WORD), ir_u32(writer->llvm, 0), ""),
          WORD);
}

/* ROCm's runtime reads whole words, and no halves. */
static void store_number(struct writer *writer, const struct printf_part *part)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(writer->call->module);
    LLVMValueRef value = part->value;
    LLVMTypeRef type = LLVMTypeOf(value);

    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        value = LLVMBuildPtrToInt(writer->builder, value, LLVMInt64TypeInContext(writer->llvm), "");
    else if (LLVMGetTypeKind(ir_lane_type(type)) == LLVMHalfTypeKind)
        value = LLVMBuildFPExt(writer->builder, value,
                               ir_shaped_like(type, LLVMFloatTypeInContext(writer->llvm)), "");
    else if (LLVMABISizeOfType(layout, type) % WORD != 0)
        value = LLVMBuildIntCast2(writer->builder, value,
                                  ir_shaped_like(type, LLVMInt32TypeInContext(writer->llvm)),
                                  part->piece.kind == PRINTF_SIGNED, "");
    store(writer, value, (uint32_t)LLVMABISizeOfType(layout, LLVMTypeOf(value)));
}

/* Writes a record for the parts from @first on, and returns the first that it leaves.
 *
 * ROCm's runtime looks for the next value right after a string's NUL, so a string with room to
 * spare has to be the last of its record. Records that share an allocation print as one. */
static size_t write_record(struct writer *writer, size_t first)
{
    const struct printf_call *call = writer->call;
    struct compilation *comp = call->comp;
    jitc_printf_format *entry = COMPILATION_APPEND(
        comp, jitc_printf_format, comp->program.printf_formats, comp->program.printf_format_count);
    uint32_t *sizes = ARENA_NEW(&comp->arena, uint32_t, call->part_count);
    entry->id = (uint32_t)comp->program.printf_format_count;
    entry->arg_sizes = sizes;
    store_word(writer, entry->id);

    size_t next = first;
    for (bool padded = false; next < call->part_count; next++) {
        const struct printf_part *part = &call->parts[next];
        if (!part->value)
            continue;
        if (padded)
            break;

        uint32_t start = writer->size;
        padded = part->piece.kind == PRINTF_STRING && !part->literal;
        if (padded)
            store_string(writer, part->value);
        else if (part->literal)
            store_literal(writer, part->literal);
        else
            store_number(writer, part);
        sizes[entry->arg_count++] = writer->size - start;
    }

    const char *text = first > 0 ? call->parts[first].piece.text : call->format;
    size_t length =
        next < call->part_count ? (size_t)(call->parts[next].piece.text - text) : strlen(text);
    entry->format = arena_copy(&comp->arena, text, length);
    return next;
}

static void build(const struct printf_call *call)
{
    LLVMContextRef llvm = call->comp->llvm;
    struct writer writer = { .call = call, .builder = call->builder, .llvm = llvm };
    LLVMBasicBlockRef write = LLVMAppendBasicBlockInContext(llvm, call->function, "write");
    LLVMBasicBlockRef full = LLVMAppendBasicBlockInContext(llvm, call->function, "full");

    LLVMValueRef size_to_come = ir_u32(llvm, 0);
    writer.memory = ir_build_call(call->builder, "__printf_alloc",
                                  LLVMPointerTypeInContext(llvm, SPACE_GLOBAL), &size_to_come, 1);
    LLVMBuildCondBr(call->builder, LLVMBuildIsNull(call->builder, writer.memory, ""), full, write);

    LLVMPositionBuilderAtEnd(call->builder, write);
    size_t next = 0;
    do
        next = write_record(&writer, next);
    while (next < call->part_count);
    LLVMSetOperand(writer.memory, 0, ir_u32(llvm, writer.size));
    LLVMBuildRet(call->builder, ir_u32(llvm, 0));

    LLVMPositionBuilderAtEnd(call->builder, full);
    LLVMBuildRet(call->builder, ir_u32(llvm, (uint32_t)-1));
}

int printf_lower_to_buffer(struct compilation *comp, LLVMModuleRef module)
{
    struct string_bounds bounds = find_string_bounds(comp, module);
    return printf_replace_calls(comp, module, build, &bounds);
}
