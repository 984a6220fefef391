/* Makes the changes of enum bridge_clang_change, as the parser finishes each declaration. */
#include "daemon/compiler/bridge/clang.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>

using namespace clang;

namespace
{

bool may_lose_bytes(const RecordDecl &record, const FieldDecl *field)
{
    const Type *type = field->getType()->getBaseElementTypeUnsafe();
    const RecordDecl *inner = type->getAsRecordDecl();
    if (!record.isUnion())
        return inner &&
               inner->getArgPassingRestrictions() == RecordArgPassingKind::CanNeverPassInRegs;
    const auto *vector = type->getAs<clang::VectorType>();
    return inner || (vector && !llvm::isPowerOf2_32(vector->getNumElements()));
}

bool is_inline_only(const FunctionDecl &function)
{
    return function.doesThisDeclarationHaveABody() &&
           function.getASTContext().GetGVALinkageForFunction(&function) == GVA_AvailableExternally;
}

/* The code generator refers to some C functions by their names alone. */
bool is_only_called(const FunctionDecl &function)
{
    return function.doesThisDeclarationHaveABody() && !function.hasAttr<CUDAGlobalAttr>() &&
           !function.isExternC();
}

/* clang adds these attributes by itself to constexpr variables. */
bool is_static_device_variable(const VarDecl &variable)
{
    const Attr *space = variable.getAttr<CUDAConstantAttr>();
    if (!space || space->isImplicit())
        space = variable.getAttr<CUDADeviceAttr>();
    return space && !space->isImplicit() && !variable.isExternallyVisible() &&
           !variable.hasAttr<CUDASharedAttr>() &&
           !variable.getASTContext().getSourceManager().isInSystemHeader(variable.getLocation());
}

class Changer : public ASTConsumer
{
    unsigned changes;

    void change(Decl *declaration)
    {
        auto *function = dyn_cast<FunctionDecl>(declaration);
        auto *variable = dyn_cast<VarDecl>(declaration);
        if ((changes & BRIDGE_DEFINE_INLINE_FUNCTIONS) && function && is_inline_only(*function))
            function->addAttr(WeakAttr::CreateImplicit(function->getASTContext()));
        if ((changes & BRIDGE_KEEP_DEVICE_VARIABLES) && variable &&
            is_static_device_variable(*variable))
            variable->addAttr(UsedAttr::CreateImplicit(variable->getASTContext()));
        if ((changes & BRIDGE_SKIP_UNUSED_DEVICE_FUNCTIONS) && function &&
            is_only_called(*function))
            function->setImplicitlyInline();
        if (isa<NamespaceDecl, LinkageSpecDecl>(declaration))
            for (Decl *inner : cast<DeclContext>(declaration)->decls())
                change(inner);
    }

    bool HandleTopLevelDecl(DeclGroupRef group) override
    {
        for (Decl *declaration : group)
            change(declaration);
        return true;
    }

    /* The instances of variable templates come this way too. */
    void HandleCXXStaticMemberVarInstantiation(VarDecl *variable) override
    {
        change(variable);
    }

    void HandleTagDeclDefinition(TagDecl *tag) override
    {
        auto *record = dyn_cast<RecordDecl>(tag);
        if ((changes & BRIDGE_PASS_UNIONS_IN_MEMORY) && record &&
            any_of(record->fields(), [&](auto *field) { return may_lose_bytes(*record, field); }))
            record->setArgPassingRestrictions(RecordArgPassingKind::CanNeverPassInRegs);
    }

  public:
    explicit Changer(unsigned changes) : changes(changes)
    {
    }
};

} // namespace

std::unique_ptr<ASTConsumer> make_changer(unsigned changes)
{
    return std::make_unique<Changer>(changes);
}
