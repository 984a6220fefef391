/* Runs clang's front end in this process. */
#include "daemon/compiler/bridge/clang.h"

#include "daemon/compiler/bridge/buffer.h"

#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

using namespace clang;

namespace
{

class BuiltinWatcher : public PPCallbacks
{
    const SourceManager &sources;
    bridge_clang_output &output;

  public:
    BuiltinWatcher(const SourceManager &sources, bridge_clang_output &output)
        : sources(sources), output(output)
    {
    }

    void MacroExpands(const Token &name, const MacroDefinition &macro, SourceRange,
                      const MacroArgs *) override
    {
        if (!macro.getMacroInfo()->isBuiltinMacro())
            return;
        StringRef text = name.getIdentifierInfo()->getName();
        output.read_clock |= text == "__DATE__" || text == "__TIME__" || text == "__TIMESTAMP__";
        output.read_path |= text == "__BASE_FILE__" ||
                            (text == "__FILE__" && sources.isInMainFile(name.getLocation()));
    }
};

class BodySkipper : public ASTConsumer
{
    const bridge_clang_input &input;
    bridge_clang_output &output;

    bool shouldSkipFunctionBody(Decl *declaration) override
    {
        auto *function = dyn_cast<FunctionDecl>(declaration);
        return function && function->getIdentifier() &&
               input.skips_body(input.context, function->getIdentifier()->getNameStart());
    }

    void HandleTranslationUnit(ASTContext &ast) override
    {
        for (Decl *declaration : ast.getTranslationUnitDecl()->decls()) {
            auto *function = dyn_cast<FunctionDecl>(declaration);
            if (!function)
                continue;
            const FunctionDecl *last = function->getMostRecentDecl();
            output.skipped_needed_body |=
                function->hasSkippedBody() &&
                (last->isExternallyVisible() || last->hasAttr<UsedAttr>() ||
                 last->hasAttr<ConstructorAttr>() || last->hasAttr<DestructorAttr>());
            output.has_local_externs |=
                any_of(function->decls(), [](Decl *local) { return local->isLocalExternDecl(); });
        }
    }

  public:
    BodySkipper(const bridge_clang_input &input, bridge_clang_output &output)
        : input(input), output(output)
    {
    }
};

/* Adds to one of clang's actions what any of ours may ask for. */
template <typename Action> class Watched : public Action
{
    const bridge_clang_input &input;
    bridge_clang_output &output;
    TokenWatcher on_any_token, on_parsed_token;

    bool BeginSourceFileAction(CompilerInstance &compiler) override
    {
        compiler.getPreprocessor().addPPCallbacks(
            std::make_unique<BuiltinWatcher>(compiler.getSourceManager(), output));
        compiler.getFrontendOpts().SkipFunctionBodies = input.skips_body != nullptr;
        return Action::BeginSourceFileAction(compiler);
    }

    void ExecuteAction() override
    {
        CompilerInstance &compiler = this->getCompilerInstance();
        restore_line_names(compiler);
        if (input.resumption)
            resume(compiler, input, output);
        Preprocessor &preprocessor = compiler.getPreprocessor();
        if (input.observer)
            on_any_token = start_observer(preprocessor, *input.observer);
        /* The preprocessor counts only the tokens that it hands to the parser. */
        preprocessor.setTokenWatcher([&, count = 0U](const Token &token) mutable {
            if (on_any_token)
                on_any_token(token);
            if (std::exchange(count, preprocessor.getTokenCount()) !=
                    preprocessor.getTokenCount() &&
                on_parsed_token)
                on_parsed_token(token);
        });
        Action::ExecuteAction();
    }

    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                   StringRef file) override
    {
        std::unique_ptr<ASTConsumer> own = Action::CreateASTConsumer(compiler, file);
        if (!own)
            return nullptr;
        std::vector<std::unique_ptr<ASTConsumer>> all;
        all.push_back(make_changer(input.changes));
        all.push_back(make_tolerance(input.changes, on_parsed_token));
        if (input.resumption && input.action == BRIDGE_CLANG_MODULE)
            all.push_back(make_restorer());
        if (input.skips_body)
            all.push_back(std::make_unique<BodySkipper>(input, output));
        all.push_back(std::move(own));
        return std::make_unique<MultiplexConsumer>(std::move(all));
    }

  public:
    template <typename... Args>
    Watched(const bridge_clang_input &input, bridge_clang_output &output, Args... args)
        : Action(std::move(args)...), input(input), output(output)
    {
    }
};

/* GeneratePCHAction insists on writing a file. */
class PrecompileAction : public GeneratePCHAction
{
    const bridge_clang_input &input;
    bridge_clang_output &output;

  protected:
    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override
    {
        return make_writer(compiler, input, output);
    }

  public:
    PrecompileAction(const bridge_clang_input *input, bridge_clang_output *output)
        : input(*input), output(*output)
    {
    }
};

bool lacks_skipped_body(CodeGenerator &generator)
{
    return any_of(*generator.GetModule(), [&](const llvm::Function &function) {
        auto *source =
            dyn_cast_or_null<FunctionDecl>(generator.GetDeclForMangledName(function.getName()));
        const FunctionDecl *definition = source ? source->getDefinition() : nullptr;
        return definition && definition->hasSkippedBody();
    });
}

/* clang's own EmitLLVMOnlyAction would go on to set up a back end, and run nothing in it. */
class ModuleAction : public ASTFrontendAction
{
    const bridge_clang_input &input;
    bridge_clang_output &output;
    CodeGenerator *generator = nullptr;

    void EndSourceFileAction() override
    {
        if (getCompilerInstance().getDiagnostics().hasErrorOccurred())
            return;
        if (input.skips_body)
            output.skipped_needed_body |= lacks_skipped_body(*generator);
        if (input.resumption)
            output.may_differ |=
                may_differ_after_resuming(getCompilerInstance().getSema(), *generator);
        if (input.changes & BRIDGE_SETTLE_ORDER)
            settle_order(*generator);
        if (input.inspect)
            input.inspect(generator);
        output.module = llvm::wrap(generator->ReleaseModule().release());
    }

  protected:
    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                   StringRef file) override
    {
        auto consumer = CreateLLVMCodeGen(compiler, file, *llvm::unwrap(input.llvm));
        generator = consumer.get();
        return consumer;
    }

  public:
    ModuleAction(const bridge_clang_input *input, bridge_clang_output *output)
        : input(*input), output(*output)
    {
    }
};

bool run(const bridge_clang_input &input, bridge_clang_output &output, raw_ostream &log)
{
    std::unique_ptr<CompilerInstance> compiler = make_compiler(input, log, output.errors);
    if (!compiler) {
        output.bad_arguments = true;
        return false;
    }

    switch (input.action) {
    case BRIDGE_CLANG_MODULE: {
        Watched<ModuleAction> action(input, output, &input, &output);
        return compiler->ExecuteAction(action) && output.module;
    }
    case BRIDGE_CLANG_PRECOMPILE: {
        Watched<PrecompileAction> action(input, output, &input, &output);
        return compiler->ExecuteAction(action) && output.precompiled;
    }
    case BRIDGE_CLANG_CHECK: {
        Watched<SyntaxOnlyAction> action(input, output);
        return compiler->ExecuteAction(action);
    }
    case BRIDGE_CLANG_TOKENS:
        return compiler->ExecuteAction(*make_token_action(input));
    }
    return false;
}

} // namespace

bool bridge_clang(const bridge_clang_input *input, bridge_clang_output *output)
{
    std::string text;
    llvm::raw_string_ostream log(text);
    *output = {};
    bool done = run(*input, *output, log);
    output->log = copy_to_buffer(text);
    return done;
}
