/* LLVM's optimizer and code generator, with clang's settings. */
#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/bridge/buffer.h"

#include <llvm/Analysis/RuntimeLibcallInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

struct bridge_generator {
    std::unique_ptr<TargetMachine> machine;
    unsigned optimization;
    CodeGenFileType emits;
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
    OptNoneInstrumentation optnone(false);
    optnone.registerCallbacks(callbacks);

    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager components;
    ModuleAnalysisManager modules;
    functions.registerPass([&] { return PassInstrumentationAnalysis(&callbacks); });
    loops.registerPass([&] { return PassInstrumentationAnalysis(&callbacks); });

    PassBuilder builder(generator->machine.get(), tuning);
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    builder.buildPerModuleDefaultPipeline(levels[generator->optimization]).run(module, modules);
}

LLVMMemoryBufferRef bridge_emit(bridge_generator *generator, LLVMModuleRef module_ref)
{
    Module &module = *unwrap(module_ref);
    forget_earlier_modules(*generator->machine, module);

    SmallString<0> bytes;
    {
        raw_svector_ostream stream(bytes);
        legacy::PassManager passes;
        passes.add(new TargetLibraryInfoWrapperPass(generator->machine->getTargetTriple()));
        if (generator->machine->addPassesToEmitFile(passes, stream, nullptr, generator->emits))
            report_fatal_error("the target cannot emit this kind of file");
        passes.run(module);
    }
    return copy_to_buffer(bytes);
}
