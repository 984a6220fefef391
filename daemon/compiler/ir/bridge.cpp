#include "daemon/compiler/ir/bridge.h"

#include "daemon/compiler/bridge/buffer.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/AutoUpgrade.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

namespace
{

bool is_valid(const Module &module, raw_ostream &log)
{
    std::string faults;
    raw_string_ostream stream(faults);
    /* Debug information that is wrong is dropped later, with a warning. */
    bool has_bad_debug_info = false;
    if (!verifyModule(module, &stream, &has_bad_debug_info))
        return true;
    log << module.getModuleIdentifier() << ": error: invalid LLVM IR: " << faults;
    return false;
}

std::unique_ptr<Module> read_text(LLVMContext &context, MemoryBufferRef text,
                                  const char *default_layout, raw_ostream &log)
{
    auto module = std::make_unique<Module>(text.getBufferIdentifier(), context);
    SourceMgr sources;
    sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(text), SMLoc());
    auto choose_layout = [&](StringRef, StringRef stated) -> std::optional<std::string> {
        return stated.empty() && default_layout ? default_layout : stated.str();
    };

    SMDiagnostic error;
    if (LLParser(text.getBuffer(), sources, error, module.get(), nullptr, context)
            .Run(/*UpgradeDebugInfo=*/false, choose_layout)) {
        error.print(nullptr, log, /*ShowColors=*/false);
        return nullptr;
    }
    if (!is_valid(*module, log))
        return nullptr;
    UpgradeDebugInfo(*module);
    return module;
}

/* Returns NULL for a module that is read but is invalid. */
Expected<std::unique_ptr<Module>> read_bitcode(LLVMContext &context, MemoryBufferRef bitcode,
                                               raw_ostream &log)
{
    auto module = getLazyBitcodeModule(bitcode, context);
    if (!module)
        return module;
    if (Error error = (*module)->materializeMetadata())
        return error;
    for (Function &function : **module)
        if (Error error = function.materialize())
            return error;

    /* Only with debug information does the last step verify. Without it that step must come first,
     * as it completes the upgrade of old bitcode. */
    bool verifies = (*module)->getModuleFlag("Debug Info Version") != nullptr;
    if (verifies && !is_valid(**module, log))
        return nullptr;
    if (Error error = (*module)->materializeAll())
        return error;
    if (!verifies && !is_valid(**module, log))
        return nullptr;
    return module;
}

} // namespace

LLVMModuleRef bridge_read_ir_text(LLVMContextRef context, LLVMMemoryBufferRef text,
                                  const char *default_layout, LLVMMemoryBufferRef *ret_log)
{
    std::string said;
    raw_string_ostream log(said);
    auto module = read_text(*unwrap(context), *unwrap(text), default_layout, log);
    *ret_log = copy_to_buffer(said);
    return wrap(module.release());
}

LLVMModuleRef bridge_read_ir_bitcode(LLVMContextRef context, LLVMMemoryBufferRef bitcode,
                                     LLVMMemoryBufferRef *ret_log)
{
    std::string said;
    raw_string_ostream log(said);
    std::unique_ptr<Module> module;
    if (Error error = read_bitcode(*unwrap(context), *unwrap(bitcode), log).moveInto(module))
        log << unwrap(bitcode)->getBufferIdentifier()
            << ": error: cannot read the bitcode: " << toString(std::move(error)) << "\n";
    *ret_log = copy_to_buffer(said);
    return wrap(module.release());
}

bool bridge_is_target_intrinsic(LLVMValueRef function)
{
    return unwrap<Function>(function)->isTargetIntrinsic();
}

char *bridge_data_layout(const char *triple)
{
    return strdup(Triple(triple).computeDataLayout().c_str());
}
