/* BRIDGE_SETTLE_ORDER. clang emits a function when it meets it or first needs it, and numbers names
 * that collide as it goes. Neither is the same when declarations come from a precompiled header. */
#include "daemon/compiler/bridge/clang.h"

#include <clang/AST/ASTContext.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/TypeFinder.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace
{

using Globals = SetVector<GlobalValue *>;
using Position = SmallVector<uint64_t, 6>;

clang::SourceLocation place_of(const clang::Decl &declaration)
{
    clang::SourceLocation first_use;
    if (const auto *function = dyn_cast<clang::FunctionDecl>(&declaration))
        first_use = function->getPointOfInstantiation();
    else if (const auto *variable = dyn_cast<clang::VarDecl>(&declaration))
        first_use = variable->getPointOfInstantiation();
    return first_use.isValid() ? first_use : declaration.getEndLoc();
}

/* Positions sort as the text is read. Of the files that nothing includes, clang gives the highest
 * locations to the first precompiled header, and higher ones to the command line than to the
 * source. It has a precompiled header included from offset 0, where no file's name can stand. */
Position position_of(const clang::Decl *declaration)
{
    clang::SourceLocation place = declaration ? place_of(*declaration) : clang::SourceLocation();
    if (place.isInvalid())
        return { UINT64_MAX };
    const clang::SourceManager &sources = declaration->getASTContext().getSourceManager();
    Position position = { place.getRawEncoding() };
    for (place = sources.getExpansionLoc(place);;) {
        auto [file, offset] = sources.getDecomposedLoc(place);
        position.push_back(offset);
        place = sources.getIncludeLoc(file);
        if (place.isInvalid() || sources.getFileOffset(place) == 0) {
            position.push_back(UINT32_MAX - sources.getLocForStartOfFile(file).getRawEncoding());
            return { position.rbegin(), position.rend() };
        }
    }
}

bool is_root(const GlobalValue &global)
{
    const auto *function = dyn_cast<Function>(&global);
    return !global.isDeclaration() &&
           (function ? function->hasKernelCallingConv() || !function->isDiscardableIfUnused()
                     : !global.hasLocalLinkage());
}

Globals sorted_roots(clang::CodeGenerator &generator, const Globals &used)
{
    std::vector<std::tuple<Position, StringRef, GlobalValue *>> roots;
    for (GlobalValue &global : generator.GetModule()->global_values())
        if (is_root(global) || used.contains(&global))
            roots.emplace_back(position_of(generator.GetDeclForMangledName(global.getName())),
                               global.getName(), &global);
    sort(roots);
    Globals sorted;
    for (auto &root : roots)
        sorted.insert(std::get<GlobalValue *>(root));
    return sorted;
}

/* Adds what @user refers to. Setting a use again moves it to the front of its value's list, whose
 * order later passes see. */
void reach(User &user, Globals &globals, DenseSet<Constant *> &seen)
{
    for (Use &use : user.operands()) {
        auto *constant = dyn_cast_or_null<Constant>(use.get());
        if (!constant || isa<ConstantData>(constant))
            continue;
        use.set(constant);
        if (auto *global = dyn_cast<GlobalValue>(constant))
            globals.insert(global);
        else if (seen.insert(constant).second)
            reach(*constant, globals, seen);
    }
}

void add_all_reached(Globals &globals)
{
    DenseSet<Constant *> seen;
    for (size_t i = 0; i < globals.size(); i++) {
        reach(*globals[i], globals, seen);
        if (auto *function = dyn_cast<Function>(globals[i]))
            for (Instruction &instruction : instructions(function))
                reach(instruction, globals, seen);
    }
}

/* LLVM adds a number to a name that is taken: after a dot, but for NVIDIA with none. Only the names
 * that clang makes up can collide. */
StringRef stem_of(const GlobalValue &global)
{
    StringRef name = global.getName();
    if (!global.hasPrivateLinkage() && !(global.hasLocalLinkage() && name.contains('.')))
        return "";
    for (size_t size = name.rtrim("0123456789").size(); size < name.size(); size++) {
        StringRef stem = name.take_front(size);
        stem.consume_back(".");
        if (global.getParent()->getNamedValue(stem))
            return stem;
    }
    return name;
}

/* Names each of @things by its stem, and by the lowest number that @is_taken allows. */
template <typename Thing, typename Test>
void renumber(const std::vector<std::pair<Thing *, std::string>> &things, Test is_taken)
{
    for (auto &[thing, stem] : things)
        thing->setName("");
    StringMap<unsigned> counts;
    for (auto &[thing, stem] : things) {
        std::string name = stem;
        while (is_taken(name))
            name = stem + "." + std::to_string(++counts[stem]);
        thing->setName(name);
    }
}

void erase_rest(Module &module, const Globals &globals)
{
    SmallVector<GlobalValue *> rest;
    for (GlobalValue &global : module.global_values())
        if (!globals.contains(&global))
            rest.push_back(&global);
    for (GlobalValue *global : rest) {
        if (auto *function = dyn_cast<Function>(global))
            function->dropAllReferences();
        else
            global->dropAllReferences();
    }
    for (GlobalValue *global : rest) {
        global->removeDeadConstantUsers();
        global->eraseFromParent();
    }
}

void move_to_end(Module &module, GlobalValue *global)
{
    if (auto *function = dyn_cast<Function>(global)) {
        module.getFunctionList().splice(module.end(), module.getFunctionList(),
                                        function->getIterator());
    } else if (auto *variable = dyn_cast<GlobalVariable>(global)) {
        module.removeGlobalVariable(variable);
        module.insertGlobalVariable(variable);
    } else if (auto *alias = dyn_cast<GlobalAlias>(global)) {
        module.removeAlias(alias);
        module.insertAlias(alias);
    }
}

void rename_types(Module &module)
{
    TypeFinder types;
    types.run(module, /*onlyNamed=*/true);
    std::vector<std::pair<StructType *, std::string>> named;
    for (StructType *type : types) {
        StringRef stem = type->getName().rtrim("0123456789");
        named.emplace_back(type, stem.consume_back(".") ? stem : type->getName());
    }
    /* A type that the module does not use gives its name up. */
    DenseSet<StructType *> own(types.begin(), types.end());
    renumber(named, [&](StringRef name) {
        StructType *holder = StructType::getTypeByName(module.getContext(), name);
        if (holder && !own.contains(holder))
            holder->setName("");
        return own.contains(holder);
    });
}

/* Each annotation starts with the global that it is about. */
void sort_annotations(Module &module, const Globals &globals)
{
    NamedMDNode *annotations = module.getNamedMetadata("nvvm.annotations");
    if (!annotations)
        return;
    DenseMap<GlobalValue *, SmallVector<MDNode *, 1>> by_global;
    for (MDNode *node : annotations->operands())
        by_global[mdconst::dyn_extract_or_null<GlobalValue>(node->getOperand(0))].push_back(node);
    annotations->clearOperands();
    for (GlobalValue *global : globals)
        for (MDNode *node : by_global.lookup(global))
            annotations->addOperand(node);
}

Globals take_used(Module &module, bool by_compiler)
{
    SmallVector<GlobalValue *> used;
    if (GlobalVariable *list = collectUsedGlobalVariables(module, used, by_compiler))
        list->eraseFromParent();
    return { used.begin(), used.end() };
}

} // namespace

void settle_order(clang::CodeGenerator &generator)
{
    Module &module = *generator.GetModule();
    Globals used = take_used(module, false), compiler_used = take_used(module, true);
    Globals either = used;
    either.insert_range(compiler_used);
    Globals globals = sorted_roots(generator, either);
    add_all_reached(globals);

    std::vector<std::pair<GlobalValue *, std::string>> made_up;
    for (GlobalValue *global : globals)
        if (StringRef stem = stem_of(*global); !stem.empty())
            made_up.emplace_back(global, stem);
    erase_rest(module, globals);
    renumber(made_up, [&](StringRef name) { return module.getNamedValue(name); });
    for (GlobalValue *global : globals)
        move_to_end(module, global);

    auto in_order = [&](const Globals &some) {
        return to_vector(make_filter_range(globals, [&](auto *one) { return some.contains(one); }));
    };
    appendToUsed(module, in_order(used));
    appendToCompilerUsed(module, in_order(compiler_used));
    sort_annotations(module, globals);
    rename_types(module);
}
