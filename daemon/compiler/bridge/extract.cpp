/* Copies a few globals and what they reach. llvm::CloneModule() would visit the whole module for
 * each copy, which for a program of many kernels costs more than compiling them. */
#include "daemon/compiler/bridge/bridge.h"

#include <deque>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace
{

class Extractor final : public ValueMaterializer
{
    Module &into;
    bridge_resolver *resolve;
    void *context;
    ValueToValueMapTy map;
    DenseMap<GlobalValue *, GlobalValue *> copies;
    std::deque<GlobalValue *> undefined;

    /* Two modules may each have a global of one name, if one of them is local. */
    void free_name(StringRef name)
    {
        if (GlobalValue *holder = into.getNamedValue(name))
            holder->setName(name + ".local");
    }

    GlobalValue *declare(GlobalValue &from)
    {
        if (auto *function = dyn_cast<Function>(&from)) {
            auto *copy = Function::Create(function->getFunctionType(), from.getLinkage(),
                                          from.getAddressSpace(), from.getName(), &into);
            copy->copyAttributesFrom(function);
            return copy;
        }
        if (auto *variable = dyn_cast<GlobalVariable>(&from)) {
            auto *copy = new GlobalVariable(into, from.getValueType(), variable->isConstant(),
                                            from.getLinkage(), nullptr, from.getName(), nullptr,
                                            from.getThreadLocalMode(), from.getAddressSpace());
            copy->copyAttributesFrom(variable);
            return copy;
        }
        auto *alias = dyn_cast<GlobalAlias>(&from);
        if (!alias)
            report_fatal_error("indirect functions (ifunc) are not supported");
        auto *copy = GlobalAlias::create(from.getValueType(), from.getAddressSpace(),
                                         from.getLinkage(), from.getName(), &into);
        copy->copyAttributesFrom(alias);
        return copy;
    }

    Constant *mapped(Constant *constant)
    {
        return MapValue(constant, map, RF_None, nullptr, this);
    }
    MDNode *mapped(MDNode *node)
    {
        return MapMetadata(node, map, RF_None, nullptr, this);
    }

    void define(Function &from, Function &copy)
    {
        for (auto [old_arg, new_arg] : zip(from.args(), copy.args()))
            map[&old_arg] = &new_arg;
        SmallVector<ReturnInst *> returns;
        CloneFunctionInto(&copy, &from, map, CloneFunctionChangeType::ClonedModule, returns, "",
                          nullptr, nullptr, this);
    }

    void define(GlobalVariable &from, GlobalVariable &copy)
    {
        copy.setInitializer(mapped(from.getInitializer()));
        SmallVector<std::pair<unsigned, MDNode *>> attachments;
        from.getAllMetadata(attachments);
        for (auto [kind, node] : attachments)
            copy.addMetadata(kind, *mapped(node));
    }

    void define_all()
    {
        for (; !undefined.empty(); undefined.pop_front()) {
            GlobalValue *from = undefined.front(), *copy = copies[from];
            if (auto *function = dyn_cast<Function>(from))
                define(*function, *cast<Function>(copy));
            else if (auto *variable = dyn_cast<GlobalVariable>(from))
                define(*variable, *cast<GlobalVariable>(copy));
            else
                cast<GlobalAlias>(copy)->setAliasee(mapped(cast<GlobalAlias>(from)->getAliasee()));
        }
    }

  public:
    Extractor(Module &into, bridge_resolver *resolve, void *context)
        : into(into), resolve(resolve), context(context)
    {
    }

    Value *materialize(Value *value) override
    {
        if (!isa<GlobalValue>(value))
            return nullptr;
        bool with_body = true;
        auto *from = unwrap<GlobalValue>(resolve(context, wrap(value), &with_body));
        GlobalValue *&copy = copies[from];
        if (copy)
            return copy;

        if (Error error = with_body ? from->materialize() : Error::success())
            report_fatal_error(std::move(error));
        if (!from->hasLocalLinkage())
            free_name(from->getName());
        copy = declare(*from);
        if (with_body && !from->isDeclaration())
            undefined.push_back(from);
        else if (!from->isDeclaration())
            copy->setLinkage(GlobalValue::ExternalLinkage);
        return copy;
    }

    void copy(GlobalValue *root)
    {
        mapped(root);
        define_all();
    }

    void copy(NamedMDNode &list)
    {
        NamedMDNode *copy = into.getOrInsertNamedMetadata(list.getName());
        for (MDNode *node : list.operands())
            copy->addOperand(mapped(node));
        define_all();
    }
};

} // namespace

LLVMModuleRef bridge_extract(LLVMModuleRef model_ref, bool with_metadata, const LLVMValueRef *roots,
                             size_t n_roots, bridge_resolver *resolve, void *context)
{
    Module &model = *unwrap(model_ref);
    auto *module = new Module("", model.getContext());
    module->setTargetTriple(model.getTargetTriple());
    module->setDataLayout(model.getDataLayout());

    Extractor extractor(*module, resolve, context);
    for (LLVMValueRef root : ArrayRef(roots, n_roots))
        extractor.copy(unwrap<GlobalValue>(root));
    if (with_metadata) {
        module->setModuleInlineAsm(model.getModuleInlineAsm());
        for (NamedMDNode &list : model.named_metadata())
            extractor.copy(list);
    }
    return wrap(module);
}
