/* Runs clang's front end in this process. */
#include "daemon/compiler/bridge/clang.h"

#include "daemon/compiler/bridge/buffer.h"

#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Serialization/ASTWriter.h>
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

    bool BeginSourceFileAction(CompilerInstance &compiler) override
    {
        compiler.getPreprocessor().addPPCallbacks(
            std::make_unique<BuiltinWatcher>(compiler.getSourceManager(), output));
        compiler.getFrontendOpts().SkipFunctionBodies = input.skips_body != nullptr;
        return Action::BeginSourceFileAction(compiler);
    }

    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                   StringRef file) override
    {
        std::unique_ptr<ASTConsumer> own = Action::CreateASTConsumer(compiler, file);
        if (!own)
            return nullptr;
        std::vector<std::unique_ptr<ASTConsumer>> all;
        all.push_back(make_changer(input.changes));
        all.push_back(make_tolerance(input.changes));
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

/* For CUDA and HIP a precompiled header lists all its functions as places to look for deferred
 * diagnostics, and every compile then loads them all. The diagnostics themselves are not stored,
 * and a function that the source calls is looked at anyway. */
class LazyPCHGenerator : public PCHGenerator
{
    Sema *sema = nullptr;

  public:
    using PCHGenerator::PCHGenerator;

    void InitializeSema(Sema &started) override
    {
        sema = &started;
        PCHGenerator::InitializeSema(started);
    }
    void HandleTranslationUnit(ASTContext &context) override
    {
        sema->DeclsToCheckForDeferredDiags.clear();
        PCHGenerator::HandleTranslationUnit(context);
    }
};

/* GeneratePCHAction insists on writing a file. */
class PrecompileAction : public GeneratePCHAction
{
    std::shared_ptr<PCHBuffer> buffer;

  protected:
    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override
    {
        return std::make_unique<LazyPCHGenerator>(
            compiler.getPreprocessor(), compiler.getModuleCache(), "-", "", buffer,
            compiler.getCodeGenOpts(), ArrayRef<std::shared_ptr<ModuleFileExtension>>(),
            /*AllowASTWithErrors=*/false, /*IncludeTimestamps=*/false);
    }

  public:
    explicit PrecompileAction(std::shared_ptr<PCHBuffer> buffer) : buffer(std::move(buffer))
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

bool precompile(CompilerInstance &compiler, const bridge_clang_input &input,
                bridge_clang_output &output)
{
    auto buffer = std::make_shared<PCHBuffer>();
    Watched<PrecompileAction> action(input, output, buffer);
    if (!compiler.ExecuteAction(action) || !buffer->IsComplete)
        return false;
    output.precompiled = copy_to_buffer({ buffer->Data.data(), buffer->Data.size() });
    return true;
}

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
    case BRIDGE_CLANG_PRECOMPILE:
        return precompile(*compiler, input, output);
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
