#include "daemon/compiler/bridge/reader.h"

#include "daemon/compiler/bridge/buffer.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/AutoUpgrade.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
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

/* Collects the types whose layout a module depends on. */
struct UsedTypes {
    SetVector<Type *> types;
    SmallPtrSet<const Constant *, 32> seen;

    void add_operands(const User &user)
    {
        if (const auto *address = dyn_cast<GEPOperator>(&user))
            types.insert(address->getSourceElementType());
        for (const Value *operand : user.operand_values()) {
            const auto *constant = dyn_cast<Constant>(operand);
            if (constant && !isa<GlobalValue>(constant) && seen.insert(constant).second)
                add_operands(*constant);
        }
    }

    void add_function(const Function &function)
    {
        for (const Argument &argument : function.args())
            types.insert(argument.getPointeeInMemoryValueType() ?: argument.getType());
        for (const Instruction &instruction : instructions(function)) {
            add_operands(instruction);
            if (const auto *variable = dyn_cast<AllocaInst>(&instruction))
                types.insert(variable->getAllocatedType());
            else if (isa<LoadInst, StoreInst>(instruction))
                types.insert(getLoadStoreType(&instruction));
        }
    }

    explicit UsedTypes(const Module &module)
    {
        for (const GlobalVariable &variable : module.globals()) {
            types.insert(variable.getValueType());
            add_operands(variable);
        }
        for (const Function &function : module)
            add_function(function);
        for (size_t i = 0; i < types.size(); i++)
            types.insert_range(types[i]->subtypes());
    }
};

bool moves(Type *type, const DataLayout &from, const DataLayout &to)
{
    if (!type->isSized())
        return false;
    auto *fields = dyn_cast<StructType>(type);
    return from.getTypeAllocSize(type) != to.getTypeAllocSize(type) ||
           (fields && from.getStructLayout(fields)->getMemberOffsets() !=
                          to.getStructLayout(fields)->getMemberOffsets());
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

LLVMTypeRef bridge_find_type_that_moves(LLVMModuleRef module, const char *layout)
{
    const DataLayout wanted(layout);
    const UsedTypes used(*unwrap(module));
    for (Type *type : used.types)
        if (moves(type, unwrap(module)->getDataLayout(), wanted))
            return wrap(type);
    return nullptr;
}

bool bridge_module_flag_is_set(LLVMModuleRef module, const char *name)
{
    const auto *flag =
        mdconst::dyn_extract_or_null<ConstantInt>(unwrap(module)->getModuleFlag(name));
    return flag && !flag->isZero();
}

void bridge_clear_module_flag(LLVMModuleRef module, const char *name)
{
    unwrap(module)->setModuleFlag(Module::Override, name, 0u);
}

char *bridge_data_layout(const char *triple)
{
    return strdup(Triple(triple).computeDataLayout().c_str());
}
