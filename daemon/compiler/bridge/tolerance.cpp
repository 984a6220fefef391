/* Makes clang take the sources that NVRTC takes, and read them as it does. */
#include "daemon/compiler/bridge/clang.h"
#include "daemon/compiler/bridge/cuda.h"

#include <clang/AST/ASTMutationListener.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/ParsedAttr.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Sema/Template.h>

using namespace clang;

namespace
{

/* What __device__ means where it is the default: nothing on a function, so that declarations with
 * and without it agree. */
struct DeviceIfVariable : ParsedAttrInfo {
    DeviceIfVariable()
    {
        static constexpr Spelling spellings[] = { { ParsedAttr::AS_GNU, "__jitc_device" } };
        Spellings = spellings;
    }

    AttrHandling handleDeclAttribute(Sema &sema, Decl *declaration,
                                     const ParsedAttr &attribute) const override
    {
        if (isa<VarDecl>(declaration) && !cast<VarDecl>(declaration)->hasLocalStorage())
            declaration->addAttr(CUDADeviceAttr::Create(sema.Context, attribute.getRange()));
        return AttributeApplied;
    }
};

ParsedAttrInfoRegistry::Add<DeviceIfVariable> registration("__jitc_device", "");

/* In an asm statement NVRTC needs no second % before a register's name, as in %laneid. */
class AsmWatcher
{
    Preprocessor &preprocessor;
    bool in_template = false;

  public:
    explicit AsmWatcher(Preprocessor &preprocessor) : preprocessor(preprocessor)
    {
    }

    void operator()(const Token &token)
    {
        if (token.is(tok::kw_asm))
            in_template = true;
        else if (token.isOneOf(tok::colon, tok::coloncolon, tok::r_paren, tok::semi))
            in_template = false;
        if (!in_template || !token.is(tok::string_literal))
            return;

        std::string text = preprocessor.getSpelling(token);
        bool changed = false;
        for (size_t i = 0; i + 2 < text.size(); i++) {
            if (text[i] == '%' && text[i + 1] == '%') {
                i++;
            } else if (text[i] == '%' && isLetter(text[i + 1]) && !isDigit(text[i + 2]) &&
                       text[i + 2] != '[') {
                text[i] = BRIDGE_ASM_PERCENT;
                changed = true;
            }
        }
        /* The token is the one that the parser is about to get. */
        if (changed)
            preprocessor.CreateString(text, const_cast<Token &>(token), token.getLocation(),
                                      token.getLocation());
    }
};

VarDecl *find_variable(const DeclContext *function, SourceLocation place)
{
    VarDecl *last = nullptr;
    for (Decl *declaration : function->decls())
        if (isa<VarDecl>(declaration) && declaration->getLocation() == place)
            last = cast<VarDecl>(declaration);
    return last;
}

/* NVRTC does not run the constructor of a __shared__ variable. clang is about to mark the one at
 * @place as invalid, so a copy without an initializer takes over its name. */
bool drop_initializer(Sema &sema, SourceLocation place)
{
    auto *function = dyn_cast<FunctionDecl>(sema.CurContext);
    VarDecl *old = function ? find_variable(function, place) : nullptr;
    auto *construction =
        old ? dyn_cast<CXXConstructExpr>(old->getInit()->IgnoreImplicit()) : nullptr;
    if (!construction || construction->getParenOrBraceRange().isValid() ||
        old->getInitStyle() == VarDecl::CInit)
        return false;

    const FunctionDecl *pattern = function->getTemplateInstantiationPattern();
    VarDecl *written = pattern ? find_variable(pattern, place) : nullptr;
    if (sema.inTemplateInstantiation() && !(written && sema.CurrentInstantiationScope))
        return false;

    VarDecl *copy = VarDecl::Create(sema.Context, function, old->getInnerLocStart(), place,
                                    old->getIdentifier(), old->getType(), old->getTypeSourceInfo(),
                                    old->getStorageClass());
    copy->setAttrs(old->getAttrs());
    sema.Context.setStaticLocalNumber(copy, sema.Context.getStaticLocalNumber(old));
    sema.Context.setManglingNumber(copy, sema.Context.getManglingNumber(old));
    if (sema.inTemplateInstantiation()) {
        function->addHiddenDecl(copy);
        *sema.CurrentInstantiationScope->findInstantiationOf(written) = copy;
    } else {
        sema.getCurScope()->RemoveDecl(old);
        sema.IdResolver.RemoveDecl(old);
        sema.PushOnScopeChains(copy, sema.getCurScope());
    }
    old->setDeclName(&sema.Context.Idents.get("__jitc_replaced"));
    return true;
}

/* Turns some errors into warnings: those that NVRTC warns of, and after which the AST is right. */
class Forgiver : public DiagnosticConsumer
{
    Sema &sema;
    std::unique_ptr<DiagnosticConsumer> printer;
    bool forgave_jump = false;

    static bool is_jump(unsigned id)
    {
        return id == diag::err_goto_into_protected_scope ||
               id == diag::err_switch_into_protected_scope;
    }

    bool forgives(const Diagnostic &error)
    {
        return !sema.Diags.getWarningsAsErrors() &&
               (is_jump(error.getID()) || (error.getID() == diag::err_shared_var_init &&
                                           drop_initializer(sema, error.getLocation())));
    }

    void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override
    {
        bool is_note = level == DiagnosticsEngine::Note;
        bool is_forgiven =
            is_note ? forgave_jump : level == DiagnosticsEngine::Error && forgives(diagnostic);
        if (!is_note)
            forgave_jump = is_forgiven && is_jump(diagnostic.getID());
        if (is_forgiven && !is_note) {
            level = DiagnosticsEngine::Warning;
            if (getNumErrors() == 0)
                sema.Diags.Reset(/*soft=*/true);
        }
        DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
        if (!is_forgiven || !sema.Diags.getIgnoreAllWarnings())
            printer->HandleDiagnostic(level, diagnostic);

        /* The notes say what a jump passes over. Only an initializer can be left out. */
        if (is_note && forgave_jump &&
            diagnostic.getID() != diag::note_protected_by_variable_init &&
            diagnostic.getID() != diag::note_protected_by_variable_non_pod)
            sema.Diags.Report(diagnostic.getLocation(),
                              sema.Diags.getCustomDiagID(DiagnosticsEngine::Error,
                                                         "a jump cannot pass over this"));
    }

    void EndSourceFile() override
    {
        printer->EndSourceFile();
    }

  public:
    explicit Forgiver(Sema &sema) : sema(sema), printer(sema.Diags.takeClient())
    {
        NumErrors = printer->getNumErrors();
    }
};

class Tolerance : public SemaConsumer, ASTMutationListener
{
    unsigned changes;

    void InitializeSema(Sema &sema) override
    {
        if (!(changes & BRIDGE_TOLERATE_AS_NVRTC))
            return;
        sema.PP.setTokenWatcher(AsmWatcher(sema.PP));
        sema.Diags.setClient(new Forgiver(sema));
    }

    ASTMutationListener *GetASTMutationListener() override
    {
        return changes & BRIDGE_DEFAULT_TO_DEVICE_VARIABLES ? this : nullptr;
    }

    /* clang puts constants on the device by itself. */
    void move_to_device(const Decl *declaration) const
    {
        if (const auto *generic = dyn_cast<VarTemplateDecl>(declaration))
            declaration = generic->getTemplatedDecl();
        auto *variable = dyn_cast<VarDecl>(const_cast<Decl *>(declaration));
        if (variable && (changes & BRIDGE_DEFAULT_TO_DEVICE_VARIABLES) &&
            !variable->isConstexpr() &&
            !variable->getType().isConstant(variable->getASTContext()) &&
            !variable->hasAttr<CUDADeviceAttr>() && !variable->hasAttr<CUDAConstantAttr>() &&
            !variable->hasAttr<CUDASharedAttr>())
            variable->addAttr(CUDADeviceAttr::Create(variable->getASTContext()));
    }

    void AddedVisibleDecl(const DeclContext *, const Decl *declaration) override
    {
        move_to_device(declaration);
    }

    void HandleTagDeclDefinition(TagDecl *tag) override
    {
        for (const Decl *member : tag->decls())
            move_to_device(member);
    }

  public:
    explicit Tolerance(unsigned changes) : changes(changes)
    {
    }
};

} // namespace

std::unique_ptr<ASTConsumer> make_tolerance(unsigned changes)
{
    return std::make_unique<Tolerance>(changes);
}
