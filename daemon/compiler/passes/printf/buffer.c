/* Lowers printf to records in a buffer. jitc_printf_decode() reads them by the table of formats
 * that is made here, and ROCm's runtime by the one that targets/amd/printf_table.c derives from it.
 */
#include <llvm-c/Target.h>
#include <sys/param.h>

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/ir/module.h"
#include "daemon/compiler/passes/printf/call.h"
#include "daemon/compiler/passes/printf/printf.h"

#define WORD 4u
/* This word is "..." and a NUL. */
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
        uint32_t word = 0;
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
    writer->size += room - WORD;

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

static bool fits_word(const struct printf_part *part)
{
    LLVMTypeRef lane = ir_lane_type(LLVMTypeOf(part->value));
    unsigned cut_to = part->piece.integer_bits;
    return (part->piece.kind == PRINTF_SIGNED || part->piece.kind == PRINTF_UNSIGNED) &&
           ((cut_to > 0 && cut_to <= 32) ||
            (LLVMGetTypeKind(lane) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(lane) <= 32));
}

/* ROCm's runtime is right only for doubles and for integers of 4 or 8 bytes, so each lane becomes
 * one of those. The fourth lane of a vector of three is zero. */
static void store_number(struct writer *writer, const struct printf_part *part)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(writer->call->module);
    for (unsigned lane = 0; lane < part->piece.lanes; lane++) {
        LLVMValueRef value = printf_build_number(writer->call, part, lane);
        if (fits_word(part))
            value =
                LLVMBuildTrunc(writer->builder, value, LLVMInt32TypeInContext(writer->llvm), "");
        uint32_t size = (uint32_t)LLVMABISizeOfType(layout, LLVMTypeOf(value));
        store(writer, value, size);
        if (lane == 2 && part->piece.lanes == 3)
            store(writer, LLVMConstNull(LLVMTypeOf(value)), size);
    }
}

static bool is_padded(const struct printf_part *part)
{
    return part->piece.kind == PRINTF_STRING && string_is_empty(part->literal);
}

static bool contains(const struct printf_piece *piece, const char *word)
{
    return memmem(piece->text, piece->length, word, strlen(word));
}

/* Returns the part after the last one of the record that starts at @first. The records of a call
 * share an allocation, so they print as one. A record ends where ROCm's runtime would go wrong:
 * - It looks for the next value right after a string's NUL, even if the string has room to spare.
 * - It takes "hh" or "hl" in the text before a number for that number's modifier.
 * - It takes a backslash and a letter for an escape, and has no escape for a backslash. */
static size_t find_record_end(const struct printf_call *call, size_t first)
{
    bool ends_at_value = false;
    for (size_t i = first; i < call->part_count; i++) {
        const struct printf_part *part = &call->parts[i];
        const char *text = part->piece.text;
        if (part->value ? ends_at_value : i > first && text[-1] == '\\' && strchr("abfnrv7", *text))
            return i;
        ends_at_value |= part->value ? is_padded(part)
                                     : contains(&part->piece, "hh") || contains(&part->piece, "hl");
    }
    return call->part_count;
}

static LLVMValueRef add_format(struct compilation *comp, jitc_printf_format format)
{
    jitc_printf_format *entry = COMPILATION_APPEND(
        comp, jitc_printf_format, comp->program.printf_formats, comp->program.printf_format_count);
    *entry = format;
    entry->id = (uint32_t)comp->program.printf_format_count;
    return ir_u32(comp->llvm, entry->id);
}

/* ROCm's runtime takes an empty string for a null pointer, and prints "(null)" unless the precision
 * is too small for that. So such a record gets the id of a second format, with a precision of 0. */
static LLVMValueRef build_id(struct writer *writer, jitc_printf_format format, const char *text,
                             const struct printf_part *padded)
{
    struct compilation *comp = writer->call->comp;
    LLVMValueRef id = add_format(comp, format);
    if (!padded)
        return id;

    const struct printf_piece *piece = &padded->piece;
    int offset = (int)(piece->text - text);
    format.format = arena_printf(&comp->arena, "%.*s%.*s.0s%s", offset, text,
                                 (int)strcspn(piece->c_format, ".s"), piece->c_format,
                                 format.format + offset + piece->length);
    LLVMValueRef has_text =
        build_has_character(writer->builder, padded->value, ir_u32(writer->llvm, 0));
    return LLVMBuildSelect(writer->builder, has_text, id, add_format(comp, format), "");
}

static const char *text_from(const struct printf_call *call, size_t part)
{
    return part < call->part_count ? call->parts[part].piece.text : strchr(call->format, '\0');
}

static void write_record(struct writer *writer, size_t first, size_t end)
{
    const struct printf_call *call = writer->call;
    struct arena *arena = &call->comp->arena;
    const char *text = text_from(call, first);
    uint32_t *sizes = ARENA_NEW(arena, uint32_t, end - first);
    jitc_printf_format format = {
        .format = arena_copy(arena, text, (size_t)(text_from(call, end) - text)),
        .arg_sizes = sizes,
    };

    struct writer id_writer = *writer;
    writer->size += WORD;
    const struct printf_part *padded = NULL;
    for (const struct printf_part *part = &call->parts[first]; part < &call->parts[end]; part++) {
        if (!part->value)
            continue;
        uint32_t start = writer->size;
        if (is_padded(part)) {
            store_string(writer, part->value);
            padded = part;
        } else if (part->literal) {
            store_literal(writer, part->literal);
        } else {
            store_number(writer, part);
        }
        sizes[format.arg_count++] = writer->size - start;
    }
    store(&id_writer, build_id(writer, format, text, padded), WORD);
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
    size_t first = 0;
    do {
        size_t end = find_record_end(call, first);
        write_record(&writer, first, end);
        first = end;
    } while (first < call->part_count);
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
