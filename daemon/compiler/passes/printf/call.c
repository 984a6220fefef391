#include "daemon/compiler/passes/printf/call.h"

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/ir/module.h"
#include "proto/base/text.h"

/* Bounds the search for a literal, which in LLVM IR from a client could go round in a circle. */
#define MAX_INDIRECTIONS 16

/* Returns the text of a constant variable that holds a C string, or NULL. */
static const char *variable_text(LLVMValueRef variable)
{
    LLVMValueRef contents = LLVMIsGlobalConstant(variable) ? LLVMGetInitializer(variable) : NULL;
    if (!contents)
        return NULL;
    if (LLVMIsAConstantAggregateZero(contents))
        return "";
    if (!LLVMIsAConstantDataArray(contents) || !LLVMIsConstantString(contents))
        return NULL;

    size_t size;
    const char *text = LLVMGetAsString(contents, &size);
    return memchr(text, '\0', size) ? text : NULL;
}

/* Returns what a load from @place gives, if @place is constant or is set only once. */
static LLVMValueRef only_value_of(LLVMValueRef place)
{
    if (LLVMIsAGlobalVariable(place))
        return LLVMIsGlobalConstant(place) ? LLVMGetInitializer(place) : NULL;
    if (!LLVMIsAAllocaInst(place))
        return NULL;

    LLVMValueRef stored = NULL;
    FOR_EACH_USE (use, place) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsALoadInst(user) || string_after(ir_callee_name(user), "llvm.lifetime."))
            continue;
        if (stored || !LLVMIsAStoreInst(user) || LLVMGetOperand(user, 0) == place)
            return NULL;
        stored = LLVMGetOperand(user, 0);
    }
    return stored;
}

static bool has_only_zero_indices(LLVMValueRef address)
{
    for (int i = 1; i < LLVMGetNumOperands(address); i++)
        if (!LLVMIsNull(LLVMGetOperand(address, i)))
            return false;
    return true;
}

/* Returns the pointer that @pointer is a plain copy of, or NULL. */
static LLVMValueRef origin_of(LLVMValueRef pointer)
{
    LLVMOpcode opcode = LLVMIsAConstantExpr(pointer) ? LLVMGetConstOpcode(pointer)
                                                     : LLVMGetInstructionOpcode(pointer);
    if (opcode == LLVMLoad)
        return only_value_of(LLVMGetOperand(pointer, 0));
    if (opcode == LLVMAddrSpaceCast || opcode == LLVMBitCast ||
        (opcode == LLVMGetElementPtr && has_only_zero_indices(pointer)))
        return LLVMGetOperand(pointer, 0);
    return NULL;
}

static const char *literal_behind(LLVMValueRef pointer)
{
    for (int i = 0; pointer && i < MAX_INDIRECTIONS; i++, pointer = origin_of(pointer))
        if (LLVMIsAGlobalVariable(pointer))
            return variable_text(pointer);
    return NULL;
}

/* Sizes may differ, as in printf("%d", get_global_id(0)): the value is converted. */
static bool fits(const struct printf_piece *piece, LLVMTypeRef type)
{
    bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
    if (is_vector != (piece->lanes > 1) || (is_vector && LLVMGetVectorSize(type) != piece->lanes))
        return false;

    LLVMTypeRef lane = is_vector ? LLVMGetElementType(type) : type;
    switch (LLVMGetTypeKind(lane)) {
    case LLVMHalfTypeKind:
    case LLVMFloatTypeKind:
    case LLVMDoubleTypeKind:
        return piece->kind == PRINTF_FLOAT;
    case LLVMPointerTypeKind:
        return piece->kind != PRINTF_FLOAT && !is_vector;
    case LLVMIntegerTypeKind: {
        unsigned bits = LLVMGetIntTypeWidth(lane);
        return piece->kind != PRINTF_FLOAT && piece->kind != PRINTF_STRING &&
               (bits == 8 || bits == 16 || bits == 32 || bits == 64);
    }
    default:
        return false;
    }
}

static int reject(const struct printf_call *call, const struct printf_piece *piece,
                  const char *problem)
{
    CLEANUP(buffer_free) struct buffer where = { 0 };
    text_add_printable(&where, span_of(piece->text, piece->length), false);
    buffer_add_string(&where, " in \"");
    text_add_printable(&where, span_of_string(call->format), false);
    return compilation_reject(call->comp, "printf: %s\" %s", where.data, problem);
}

static int take_apart(struct printf_call *call, LLVMValueRef instruction)
{
    unsigned count = LLVMGetNumArgOperands(instruction);
    call->format = count > 0 ? literal_behind(LLVMGetOperand(instruction, 0)) : NULL;
    if (!call->format)
        return compilation_reject(call->comp, "the format of printf must be a string literal");

    size_t separators = 0;
    for (const char *c = call->format; *c; c++)
        separators += *c == '%' || *c == '\\';
    call->parts = ARENA_NEW(&call->comp->arena, struct printf_part, 2 * separators + 2);

    unsigned next = 1;
    for (const char *cursor = call->format;; call->part_count++) {
        struct printf_part *part = &call->parts[call->part_count];
        int r = printf_format_next(&cursor, &part->piece);
        if (r <= 0)
            return r == 0 ? 0 : reject(call, &part->piece, "is not a conversion of OpenCL C");
        if (part->piece.kind == PRINTF_TEXT)
            continue;

        if (next == count)
            return reject(call, &part->piece, "has no argument");
        part->value = LLVMGetOperand(instruction, next++);
        if (!fits(&part->piece, LLVMTypeOf(part->value)))
            return reject(call, &part->piece, "does not match the type of its argument");
        if (part->piece.kind == PRINTF_STRING)
            part->literal = literal_behind(part->value);
    }
}

static LLVMValueRef add_function(LLVMModuleRef module, LLVMTypeRef type, LLVMValueRef caller)
{
    static const char *const inherited[] = { "target-cpu", "target-features" };

    LLVMValueRef function = LLVMAddFunction(module, "__jitc_printf", type);
    global_internalize(function);
    function_mark(function, "alwaysinline");
    function_mark(function, "nounwind");
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        function_set_attribute(function, inherited[i], function_attribute(caller, inherited[i]));
    return function;
}

/* Leaves the builder in the new function. */
static void call_new_function(struct printf_call *call, LLVMValueRef instruction)
{
    LLVMValueRef *values = ARENA_NEW(&call->comp->arena, LLVMValueRef, call->part_count);
    LLVMTypeRef *types = ARENA_NEW(&call->comp->arena, LLVMTypeRef, call->part_count);
    unsigned count = 0;
    for (size_t i = 0; i < call->part_count; i++) {
        if (call->parts[i].value) {
            values[count] = call->parts[i].value;
            types[count++] = LLVMTypeOf(call->parts[i].value);
        }
    }

    LLVMTypeRef type = LLVMFunctionType(LLVMTypeOf(instruction), types, count, false);
    call->function = add_function(call->module, type, ir_function_of(instruction));
    LLVMPositionBuilderBefore(call->builder, instruction);
    ir_replace(instruction, LLVMBuildCall2(call->builder, type, call->function, values, count, ""));

    count = 0;
    for (size_t i = 0; i < call->part_count; i++)
        if (call->parts[i].value)
            call->parts[i].value = LLVMGetParam(call->function, count++);
    LLVMPositionBuilderAtEnd(call->builder,
                             LLVMAppendBasicBlockInContext(call->comp->llvm, call->function, ""));
    LLVMSetCurrentDebugLocation2(call->builder, NULL);
}

LLVMValueRef printf_build_number(const struct printf_call *call, const struct printf_part *part,
                                 unsigned lane)
{
    LLVMBuilderRef builder = call->builder;
    LLVMContextRef llvm = call->comp->llvm;
    LLVMTypeRef wide = LLVMInt64TypeInContext(llvm);
    LLVMValueRef value = part->value;
    if (part->piece.lanes > 1)
        value = LLVMBuildExtractElement(builder, value, ir_u32(llvm, lane), "");
    if (part->piece.kind == PRINTF_FLOAT)
        return LLVMBuildFPCast(builder, value, LLVMDoubleTypeInContext(llvm), "");

    if (LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind)
        value = LLVMBuildPtrToInt(builder, value, wide, "");
    if (part->piece.kind == PRINTF_CHARACTER)
        return LLVMBuildIntCast2(builder, value, LLVMInt32TypeInContext(llvm), false, "");

    unsigned bits = part->piece.kind == PRINTF_POINTER ? 0 : part->piece.integer_bits;
    if (bits > 0 && bits < LLVMGetIntTypeWidth(LLVMTypeOf(value)))
        value = LLVMBuildTrunc(builder, value, LLVMIntTypeInContext(llvm, bits), "");
    return LLVMBuildIntCast2(builder, value, wide, part->piece.kind == PRINTF_SIGNED, "");
}

int printf_replace_calls(struct compilation *comp, LLVMModuleRef module,
                         void (*build)(const struct printf_call *call), const void *context)
{
    LLVMValueRef printf_function = LLVMGetNamedFunction(module, "printf");
    if (!printf_function || !LLVMIsDeclaration(printf_function))
        return 0;

    /* Walking printf's list of uses instead would number the formats backwards. */
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    FOR_EACH_FUNCTION (function, module) {
        FOR_EACH_INSTRUCTION_OF (instruction, function) {
            if (!LLVMIsACallInst(instruction) || LLVMGetCalledValue(instruction) != printf_function)
                continue;
            if (LLVMTypeOf(instruction) != LLVMInt32TypeInContext(comp->llvm))
                return compilation_reject(comp, "printf must return an int");

            struct printf_call call = {
                .comp = comp, .module = module, .context = context, .builder = builder
            };
            int r = take_apart(&call, instruction);
            if (r < 0)
                return r;
            call_new_function(&call, instruction);
            build(&call);
        }
    }

    /* A library must not supply it: ROCm's printf does nothing. */
    if (LLVMGetFirstUse(printf_function))
        return compilation_reject(comp, "printf can only be called directly");
    LLVMDeleteFunction(printf_function);
    return 0;
}
