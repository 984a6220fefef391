/* Makes clang take the sources that NVRTC takes, and read them as it does. */
#include "daemon/compiler/bridge/clang.h"
#include "daemon/compiler/bridge/cuda.h"

#include <clang/AST/ASTMutationListener.h>
#include <clang/Basic/DiagnosticAST.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/ParsedAttr.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaCUDA.h>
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

/* In an asm statement NVRTC needs no second % before a register's name, as in %laneid, and no comma
 * between operands. A watcher's token is the one that the parser is about to get. */
class AsmWatcher
{
    Preprocessor &preprocessor;
    enum { OUTSIDE, IN_TEXT, IN_OPERANDS } place = OUTSIDE;
    unsigned depth = 0;
    bool after_operand = false;

    void protect_registers(Token &literal)
    {
        std::string text = preprocessor.getSpelling(literal);
        for (size_t i = 0; i + 2 < text.size(); i++) {
            if (text[i] == '%' && text[i + 1] == '%')
                i++;
            else if (text[i] == '%' && isLetter(text[i + 1]) && !isDigit(text[i + 2]) &&
                     text[i + 2] != '[')
                text[i] = BRIDGE_ASM_PERCENT;
        }
        if (StringRef(text).contains(BRIDGE_ASM_PERCENT))
            preprocessor.CreateString(text, literal, literal.getLocation(), literal.getLocation());
    }

    void put_comma_before(Token &token)
    {
        preprocessor.EnterToken(token, /*IsReinject=*/true);
        SourceLocation location = token.getLocation();
        token.startToken();
        token.setKind(tok::comma);
        token.setLocation(location);
    }

  public:
    explicit AsmWatcher(Preprocessor &preprocessor) : preprocessor(preprocessor)
    {
    }

    void see(Token &token)
    {
        if (token.is(tok::kw_asm)) {
            place = IN_TEXT;
            depth = 0;
        }
        if (place == OUTSIDE)
            return;

        if (token.is(tok::l_paren))
            depth++;
        else if (token.is(tok::semi) || (token.is(tok::r_paren) && --depth == 0))
            place = OUTSIDE;
        else if (token.isOneOf(tok::colon, tok::coloncolon))
            place = IN_OPERANDS;
        else if (token.is(tok::string_literal) && place == IN_TEXT)
            protect_registers(token);
        else if (token.is(tok::string_literal) && after_operand)
            put_comma_before(token);
        after_operand = token.is(tok::r_paren) && depth == 1;
    }
};

/* Where the device is the default, clang would make a kernel a __host__ __device__ function too,
 * and then refuse to see it declared again. So the default is lifted from __global__ until the
 * parser has taken the declaration, which it has when it asks for the token after "{" or ";". */
class KernelWatcher
{
    SemaCUDA &cuda;
    const IdentifierInfo *keyword;
    enum { OUTSIDE, IN_DECLARATION, AT_END } place = OUTSIDE;

  public:
    explicit KernelWatcher(Sema &sema)
        : cuda(sema.CUDA()), keyword(sema.PP.getIdentifierInfo("__global__"))
    {
    }

    void see(const Token &token)
    {
        if (place == AT_END) {
            cuda.PushForceHostDevice();
            place = OUTSIDE;
        }
        if (place == IN_DECLARATION && token.isOneOf(tok::l_brace, tok::semi))
            place = AT_END;
        else if (place == OUTSIDE && token.is(tok::identifier) &&
                 token.getIdentifierInfo() == keyword && cuda.PopForceHostDevice())
            place = IN_DECLARATION;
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

/* Takes back some errors that NVRTC does not have, and after which the AST is right. Whether an
 * error is one of those may show only in its notes, and it is then reported again. */
class Forgiver : public DiagnosticConsumer
{
    enum Fault { NONE, SHARED_INITIALIZER, JUMP, ASSERTION, STRAY_PRAGMA };

    Sema &sema;
    std::unique_ptr<DiagnosticConsumer> printer;
    Fault forgiven = NONE;

    Fault forgive(const Diagnostic &error)
    {
        switch (error.getID()) {
        case diag::err_static_assert_expression_is_not_constant:
            return ASSERTION;
        case diag::err_goto_into_protected_scope:
        case diag::err_switch_into_protected_scope:
            return sema.Diags.getWarningsAsErrors() ? NONE : JUMP;
        case diag::err_pragma_loop_precedes_nonloop:
            return sema.Diags.getWarningsAsErrors() ? NONE : STRAY_PRAGMA;
        case diag::err_shared_var_init:
            return !sema.Diags.getWarningsAsErrors() && drop_initializer(sema, error.getLocation())
                       ? SHARED_INITIALIZER
                       : NONE;
        default:
            return NONE;
        }
    }

    /* Returns the error that @note shows to be real, or 0. A jump may pass over an initializer
     * only. An assertion may find a member's offset through a null pointer, as libcu++'s do. */
    unsigned real_error(unsigned note) const
    {
        if (forgiven == JUMP && note != diag::note_protected_by_variable_init &&
            sema.Diags.getDiagnosticIDs()->getDescription(note).starts_with("jump "))
            return sema.Diags.getCustomDiagID(DiagnosticsEngine::Error, "no jump may pass this");
        if (forgiven == ASSERTION && note != diag::note_constexpr_null_subobject &&
            note > diag::DIAG_START_AST && note < diag::DIAG_START_COMMENT)
            return sema.Diags.getCustomDiagID(DiagnosticsEngine::Error,
                                              "this static assertion is not constant");
        return 0;
    }

    void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override
    {
        if (level != DiagnosticsEngine::Note)
            forgiven = level == DiagnosticsEngine::Error ? forgive(diagnostic) : NONE;
        else if (unsigned error = real_error(diagnostic.getID()))
            sema.Diags.Report(diagnostic.getLocation(), error);

        if (forgiven != NONE && level == DiagnosticsEngine::Error) {
            level = DiagnosticsEngine::Warning;
            if (getNumErrors() == 0)
                sema.Diags.Reset(/*soft=*/true);
            sema.Diags.setLastDiagnosticIgnored(false); /* or its notes would not come */
        }
        DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
        if (forgiven == NONE || (forgiven != ASSERTION && !sema.Diags.getIgnoreAllWarnings()))
            printer->HandleDiagnostic(level, diagnostic);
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
    TokenWatcher &watcher;

    void InitializeSema(Sema &sema) override
    {
        if (!(changes & BRIDGE_TOLERATE_AS_NVRTC))
            return;
        watcher = [statements = AsmWatcher(sema.PP),
                   kernels = KernelWatcher(sema)](const Token &token) mutable {
            statements.see(const_cast<Token &>(token));
            kernels.see(token);
        };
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
    Tolerance(unsigned changes, TokenWatcher &watcher) : changes(changes), watcher(watcher)
    {
    }
};

} // namespace

std::unique_ptr<ASTConsumer> make_tolerance(unsigned changes, TokenWatcher &watcher)
{
    return std::make_unique<Tolerance>(changes, watcher);
}
