/* --trace. A function links a struct host_frame into the context on entry and unlinks it on return.
 * Before anything that can fault, it points the frame at a constant struct host_site. */
#include <llvm-c/DebugInfo.h>

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/host/host.h"
#include "daemon/compiler/targets/nvptx/context.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"
#include "proto/abi/host_abi.h"

/* The C API has no accessor for the name of a DISubprogram, which is this operand. */
#define SUBPROGRAM_NAME_OPERAND 2

struct tracer {
    struct compilation *comp;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef pointer;
    LLVMValueRef name;
    LLVMValueRef frame;
};

static LLVMValueRef add_string(struct tracer *tracer, const char *text, unsigned length)
{
    return ir_add_string(tracer->module, arena_copy(&tracer->comp->arena, text, length),
                         SPACE_GENERIC);
}

static LLVMValueRef add_name(struct tracer *tracer, LLVMValueRef function)
{
    LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
    LLVMValueRef name = subprogram
                            ? LLVMGetOperand(LLVMMetadataAsValue(tracer->comp->llvm, subprogram),
                                             SUBPROGRAM_NAME_OPERAND)
                            : NULL;
    unsigned length = 0;
    const char *text = name ? LLVMGetMDString(name, &length) : NULL;
    text = text ? arena_copy(&tracer->comp->arena, text, length) : value_name(function);

    const char *kernel = string_after(text, NVPTX_TWIN_PREFIX);
    return ir_add_string(tracer->module, kernel ? kernel : text, SPACE_GENERIC);
}

/* @located is a function or an instruction. */
static LLVMValueRef add_site(struct tracer *tracer, LLVMValueRef located)
{
    unsigned length = 0;
    const char *file = LLVMGetDebugLocFilename(located, &length);
    LLVMValueRef fields[] = { tracer->name, add_string(tracer, file ? file : "", length),
                              ir_u32(tracer->comp->llvm, LLVMGetDebugLocLine(located)) };
    return ir_add_constant(
        tracer->module,
        LLVMConstStructInContext(tracer->comp->llvm, fields, COUNT_OF(fields), false),
        SPACE_GENERIC);
}

/* A signal handler reads these stores. The fences keep each access on its own side of the store. */
static void store(struct tracer *tracer, LLVMValueRef value, LLVMValueRef base, size_t offset)
{
    LLVMBuildFence(tracer->builder, LLVMAtomicOrderingSequentiallyConsistent, true, "");
    LLVMValueRef place = ir_build_offset(tracer->builder, base, offset);
    LLVMSetVolatile(LLVMBuildStore(tracer->builder, value, place), true);
    LLVMBuildFence(tracer->builder, LLVMAtomicOrderingSequentiallyConsistent, true, "");
}

static bool can_fault(LLVMValueRef instruction)
{
    if (LLVMIsALoadInst(instruction))
        return !LLVMIsAAllocaInst(LLVMGetOperand(instruction, 0));
    if (LLVMIsAStoreInst(instruction))
        return !LLVMIsAAllocaInst(LLVMGetOperand(instruction, 1));
    if (LLVMIsACallInst(instruction))
        return !string_after(ir_callee_name(instruction), "llvm.lifetime.");
    return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction);
}

static void trace_lines(struct tracer *tracer, LLVMBasicBlockRef block)
{
    unsigned current = 0;
    FOR_EACH_INSTRUCTION (instruction, block) {
        unsigned line = LLVMGetDebugLocLine(instruction);
        if (line == 0 || line == current || !can_fault(instruction))
            continue;
        current = line;
        LLVMPositionBuilderBefore(tracer->builder, instruction);
        store(tracer, add_site(tracer, instruction), tracer->frame,
              offsetof(struct host_frame, site));
    }
}

static void trace_function(struct tracer *tracer, LLVMValueRef function)
{
    LLVMBuilderRef builder = tracer->builder;
    tracer->name = add_name(tracer, function);
    LLVMPositionBuilderBefore(builder, ir_first_instruction(function));
    tracer->frame = LLVMBuildAlloca(builder, LLVMArrayType2(tracer->pointer, 2), "frame");
    FOR_EACH_BLOCK (block, function)
        trace_lines(tracer, block);

    ir_position_at_entry(builder, function);
    LLVMValueRef context = context_build_call(builder);
    LLVMValueRef caller = LLVMBuildLoad2(builder, tracer->pointer, context, "");
    store(tracer, caller, tracer->frame, offsetof(struct host_frame, caller));
    store(tracer, add_site(tracer, function), tracer->frame, offsetof(struct host_frame, site));
    store(tracer, tracer->frame, context, offsetof(struct host_context, frame));

    FOR_EACH_BLOCK (block, function) {
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block))) {
            LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(block));
            store(tracer, caller, context, offsetof(struct host_context, frame));
        }
    }
}

void host_add_tracing(struct compilation *comp, LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    struct tracer tracer = { .comp = comp,
                             .module = module,
                             .builder = builder,
                             .pointer = LLVMPointerTypeInContext(comp->llvm, SPACE_GENERIC) };
    FOR_EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && !nvptx_twin_of(comp, function))
            trace_function(&tracer, function);
}
