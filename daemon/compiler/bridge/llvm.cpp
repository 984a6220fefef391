/* Single calls that LLVM's C API lacks. */
#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/bridge/buffer.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

LLVMMemoryBufferRef bridge_write_bitcode(LLVMModuleRef module)
{
    SmallVector<char, 0> bytes;
    {
        BitcodeWriter writer(bytes);
        writer.writeModule(*unwrap(module));
        writer.writeStrtab();
    }
    return copy_to_buffer({ bytes.data(), bytes.size() });
}

/* The linker keeps such a definition only if the modules before it have asked for it. */
static bool offers_unused_definition(const Module &module)
{
    return any_of(module.global_values(), [](const GlobalValue &global) {
        return !global.hasLocalLinkage() && global.isDiscardableIfUnused() && global.use_empty();
    });
}

/* Each link walks the whole of its destination, so long lists are linked in batches first. */
size_t bridge_link_all(const LLVMModuleRef *modules, size_t count)
{
    const size_t batch_size = 64;
    Linker whole(*unwrap(modules[0]));
    for (size_t first = 1, end = 0; first < count; first = end) {
        std::unique_ptr<Module> batch(unwrap(modules[first]));
        end = first + 1;
        if (first >= batch_size) {
            Linker linker(*batch);
            for (; end < std::min(count, first + batch_size) &&
                   !offers_unused_definition(*unwrap(modules[end]));
                 end++)
                if (linker.linkInModule(std::unique_ptr<Module>(unwrap(modules[end]))))
                    return end;
        }
        if (whole.linkInModule(std::move(batch)))
            return first;
    }
    return count;
}

bool bridge_link_needed(LLVMModuleRef module, LLVMModuleRef library)
{
    return !Linker::linkModules(*unwrap(module), std::unique_ptr<Module>(unwrap(library)),
                                Linker::LinkOnlyNeeded);
}

void bridge_remove_dead_globals(LLVMModuleRef module)
{
    ModuleAnalysisManager unused;
    GlobalDCEPass().run(*unwrap(module), unused);
}

void bridge_fold_loads(LLVMValueRef variable_ref, LLVMValueRef value, const char *prefix)
{
    auto *variable = unwrap<GlobalVariable>(variable_ref);
    SmallVector<WeakVH> users(variable->users());
    SmallSetVector<Function *, 8> changed;
    for (Value *user : users) {
        auto *load = dyn_cast_or_null<LoadInst>(user);
        if (!load || load->getType() != unwrap(value)->getType() ||
            !load->getFunction()->getName().starts_with(prefix))
            continue;
        changed.insert(load->getFunction());
        replaceAndRecursivelySimplify(load, unwrap(value));
    }
    for (Function *function : changed)
        removeUnreachableBlocks(*function);
}

void bridge_unname_types(LLVMModuleRef module)
{
    for (StructType *type : unwrap(module)->getIdentifiedStructTypes())
        type->setName("");
}

void bridge_erase_global(LLVMValueRef global)
{
    unwrap<GlobalValue>(global)->eraseFromParent();
}

void bridge_erase_named_metadata(LLVMModuleRef module, const char *name)
{
    if (NamedMDNode *list = unwrap(module)->getNamedMetadata(name))
        list->eraseFromParent();
}

bool bridge_address_is_taken(LLVMValueRef function)
{
    return unwrap<Function>(function)->hasAddressTaken();
}

const char *bridge_warning_group(LLVMDiagnosticInfoRef diagnostic)
{
    switch (unwrap(diagnostic)->getKind()) {
    case DK_OptimizationFailure:
        return "pass-failed";
    case DK_StackSize:
        return "frame-larger-than";
    case DK_InlineAsm:
    case DK_SrcMgr:
        return "inline-asm";
    case DK_DontCall:
        return "attribute-warning";
    default:
        return "backend-plugin";
    }
}

void bridge_expand_constant_users(LLVMValueRef global)
{
    convertUsersOfConstantsToInstructions(unwrap<Constant>(global));
}

char *bridge_demangle(const char *symbol)
{
    return strdup(demangle(symbol).c_str());
}

void bridge_on_out_of_memory(void (*handler)(void))
{
    std::set_new_handler(handler);
    install_bad_alloc_error_handler(
        [](void *data, const char *, bool) { reinterpret_cast<void (*)()>(data)(); },
        reinterpret_cast<void *>(handler));
}
