/* LLVM's optimizer and code generator, with clang's settings. */
#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/bridge/buffer.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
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
    std::string settings; /* of the modules that it has seen */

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

static bool has_assembly(Function &function)
{
    return any_of(instructions(function), [](Instruction &instruction) {
        auto *call = dyn_cast<CallBase>(&instruction);
        return call && call->isInlineAsm();
    });
}

/* Between modules AMDGPU's passes reset all but the target's streamer, which keeps the features of
 * the first module and what assembly or debug information has told it. Returns what two modules
 * must agree on to share an emitter, or nothing for one that must have its own. */
static std::optional<std::string> emitter_settings(Module &module)
{
    /* Other targets' passes may keep pointers into the last module, as NVPTX's printer does. */
    if (!module.getTargetTriple().isAMDGCN() || !module.getModuleInlineAsm().empty() ||
        !module.debug_compile_units().empty())
        return std::nullopt;

    std::optional<std::string> settings;
    for (Function &function : module) {
        if (function.isDeclaration())
            continue;
        std::string own = (function.getFnAttribute("target-cpu").getValueAsString() + " " +
                           function.getFnAttribute("target-features").getValueAsString())
                              .str();
        if (has_assembly(function) || (settings && own != *settings))
            return std::nullopt;
        settings = own;
    }
    return settings;
}

LLVMMemoryBufferRef bridge_emit(bridge_generator *generator, LLVMModuleRef module_ref)
{
    Module &module = *unwrap(module_ref);
    forget_earlier_modules(*generator->machine, module);

    std::optional<std::string> settings = emitter_settings(module);
    std::unique_ptr<Emitter> emitter;
    if (generator->emitter && generator->emitter->settings == settings)
        emitter = std::move(generator->emitter);
    else
        emitter = std::make_unique<Emitter>(*generator->machine, generator->emits);

    emitter->passes.run(module);
    LLVMMemoryBufferRef output = copy_to_buffer(emitter->bytes);
    emitter->bytes.clear();
    if (settings) {
        emitter->settings = *settings;
        generator->emitter = std::move(emitter);
    }
    return output;
}
