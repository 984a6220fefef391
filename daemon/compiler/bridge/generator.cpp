/* LLVM's optimizer and code generator, with clang's settings. */
#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/bridge/buffer.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace
{

/* Setting up these passes costs as much as running them on a small kernel. */
struct Emitter {
    SmallString<0> bytes;
    raw_svector_ostream stream{ bytes };
    legacy::PassManager passes;

    Emitter(TargetMachine &machine, CodeGenFileType emits)
    {
        passes.add(new TargetLibraryInfoWrapperPass(machine.getTargetTriple()));
        if (machine.addPassesToEmitFile(passes, stream, nullptr, emits))
            report_fatal_error("the target cannot emit this kind of file");
    }
};

} // namespace

struct bridge_generator {
    std::unique_ptr<TargetMachine> machine;
    unsigned optimization;
    CodeGenFileType emits;
    std::unique_ptr<Emitter> emitter;
};

bridge_generator *bridge_generator_new(LLVMTargetMachineRef machine, unsigned optimization,
                                       LLVMCodeGenFileType emits)
{
    auto *generator = new bridge_generator;
    generator->machine.reset(reinterpret_cast<TargetMachine *>(machine));
    generator->optimization = optimization;
    generator->emits =
        emits == LLVMObjectFile ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
    return generator;
}

void bridge_generator_free(bridge_generator *generator)
{
    delete generator;
}

/* A machine takes its floating-point options from whichever function it last made a subtarget for
 * or selected instructions in, which may be one of an earlier module. */
static void forget_earlier_modules(TargetMachine &machine, Module &module)
{
    for (Function &function : module) {
        if (function.isDeclaration())
            continue;
        machine.getSubtargetImpl(function);
        machine.resetTargetOptions(function);
    }
}

static const Function *function_of(const Any &code)
{
    if (const auto *function = any_cast<const Function *>(&code))
        return *function;
    const auto *loop = any_cast<const Loop *>(&code);
    return loop ? (*loop)->getHeader()->getParent() : nullptr;
}

static bool may_be_optimized(StringRef, const Any &code)
{
    const Function *function = function_of(code);
    return !function ||
           (!function->hasOptNone() && !function->hasFnAttribute(BRIDGE_ALREADY_OPTIMIZED));
}

void bridge_optimize(bridge_generator *generator, LLVMModuleRef module_ref)
{
    static const OptimizationLevel levels[] = { OptimizationLevel::O0, OptimizationLevel::O1,
                                                OptimizationLevel::O2, OptimizationLevel::O3 };
    Module &module = *unwrap(module_ref);
    forget_earlier_modules(*generator->machine, module);

    PipelineTuningOptions tuning;
    tuning.LoopUnrolling = tuning.LoopInterleaving = generator->optimization > 1;
    tuning.LoopVectorization = tuning.SLPVectorization = generator->optimization > 1;

    PassInstrumentationCallbacks callbacks;
    callbacks.registerShouldRunOptionalPassCallback(may_be_optimized);

    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager components;
    ModuleAnalysisManager modules;

    PassBuilder builder(generator->machine.get(), tuning, std::nullopt, &callbacks);
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    builder.buildPerModuleDefaultPipeline(levels[generator->optimization]).run(module, modules);
}

LLVMMemoryBufferRef bridge_emit(bridge_generator *generator, LLVMModuleRef module_ref,
                                bridge_passes which)
{
    Module &module = *unwrap(module_ref);
    forget_earlier_modules(*generator->machine, module);

    std::unique_ptr<Emitter> own;
    std::unique_ptr<Emitter> &emitter = which == BRIDGE_OWN_PASSES ? own : generator->emitter;
    if (which != BRIDGE_KEPT_PASSES)
        emitter = std::make_unique<Emitter>(*generator->machine, generator->emits);

    emitter->passes.run(module);
    LLVMMemoryBufferRef output = copy_to_buffer(emitter->bytes);
    emitter->bytes.clear();
    return output;
}
