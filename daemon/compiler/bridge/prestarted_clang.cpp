/* clang::ParseAST() in two halves: all that comes before a source, and the source. */
#include "daemon/compiler/bridge/buffer.h"
#include "daemon/compiler/bridge/clang.h"

#include <clang/Basic/Stack.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/Sema.h>
#include <llvm/IR/Module.h>

using namespace clang;

struct bridge_prestarted {
    bridge_clang_input input;
    bridge_clang_output output{};
    std::string text;
    llvm::raw_string_ostream log{ text };
    std::unique_ptr<CompilerInstance> compiler;
    std::unique_ptr<CodeGenAction> action;
    std::unique_ptr<Parser> parser; /* while a file is begun and not ended */
    Sema::ModuleImportState imports = Sema::ModuleImportState::NotACXX20Module;

    /* Stops short of taking the end, which would close the translation unit. */
    void parse_up_to_end()
    {
        for (Parser::DeclGroupPtrTy group; parser->getCurToken().isNot(tok::eof);)
            if (!parser->ParseTopLevelDecl(group, imports) && group)
                compiler->getASTConsumer().HandleTopLevelDecl(group.get());
    }

    /* An empty file stands in for the source, so the preprocessor is left with no file open. */
    bool begin()
    {
        compiler = make_compiler(input, log);
        action = make_module_action(input, output);
        if (!compiler || !compiler->createTarget() ||
            !action->BeginSourceFile(
                *compiler, { llvm::MemoryBufferRef("", ""), compiler->getFrontendOpts().DashX }))
            return false;

        compiler->createSema(TU_Complete, nullptr);
        parser = std::make_unique<Parser>(compiler->getPreprocessor(), compiler->getSema(), false);
        compiler->getPreprocessor().EnterMainSourceFile();
        parser->Initialize();
        compiler->getSema().ActOnStartOfTranslationUnit();
        parse_up_to_end();
        return text.empty();
    }

    void add_directories(ArrayRef<const char *> directories)
    {
        HeaderSearchOptions &options = compiler->getHeaderSearchOpts();
        for (const char *directory : directories)
            options.AddPath(directory, frontend::Angled, false, true);
        ApplyHeaderSearchOptions(compiler->getPreprocessor().getHeaderSearchInfo(), options,
                                 compiler->getLangOpts(), compiler->getTarget().getTriple());
    }

    /* As Preprocessor::EnterMainSourceFile(). clang knows a command line by these names. */
    bool enter(const bridge_source &source)
    {
        Preprocessor &preprocessor = compiler->getPreprocessor();
        SourceManager &sources = compiler->getSourceManager();
        if (!compiler->InitializeSourceManager(
                { source.path, compiler->getFrontendOpts().DashX }) ||
            preprocessor.EnterSourceFile(sources.getMainFileID(), nullptr, {}))
            return false;
        if (OptionalFileEntryRef file = sources.getFileEntryRefForID(sources.getMainFileID()))
            preprocessor.markIncluded(*file);

        std::string directives = std::string("# 1 \"<command line>\" 1\n") + source.directives;
        FileID id =
            sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(directives, "<built-in>"));
        return !preprocessor.EnterSourceFile(id, nullptr, {});
    }

    void parse_source()
    {
        parser->ConsumeToken();
        parse_up_to_end();
        parser->ParseTopLevelDecl();
        for (Decl *weak : compiler->getSema().WeakTopLevelDecls())
            compiler->getASTConsumer().HandleTopLevelDecl(DeclGroupRef(weak));
        /* The action's own consumer would go on to set up a back end, and run nothing in it. */
        action->getCodeGenerator()->HandleTranslationUnit(compiler->getASTContext());
    }

    void end()
    {
        parser.reset();
        action->EndSourceFile();
    }
};

bridge_prestarted *bridge_prestarted_new(const bridge_clang_input *input)
{
    auto *prestarted = new bridge_prestarted;
    prestarted->input = *input;
    if (prestarted->begin())
        return prestarted;
    bridge_prestarted_free(prestarted);
    return nullptr;
}

void bridge_prestarted_free(bridge_prestarted *prestarted)
{
    if (prestarted && prestarted->parser)
        prestarted->end();
    delete prestarted;
}

bool bridge_prestarted_knows(bridge_prestarted *prestarted, const char *name, size_t size)
{
    const IdentifierTable &names = prestarted->compiler->getPreprocessor().getIdentifierTable();
    return names.find({ name, size }) != names.end();
}

bool bridge_prestarted_finish(bridge_prestarted *prestarted, const bridge_clang_input *input,
                              const bridge_source *source, bridge_clang_output *output)
{
    noteBottomOfStack(); /* or clang does not guard against running out of it */
    prestarted->input = *input;
    prestarted->add_directories({ source->directories, source->n_directories });
    if (prestarted->enter(*source))
        prestarted->parse_source();
    prestarted->end();

    *output = prestarted->output;
    output->log = copy_to_buffer(prestarted->text);
    std::unique_ptr<llvm::Module> module = prestarted->action->takeModule();
    if (!module || prestarted->compiler->getDiagnosticClient().getNumErrors() > 0)
        return false;
    module->setModuleIdentifier(source->path);
    module->setSourceFileName(source->path);
    output->module = llvm::wrap(module.release());
    return true;
}
