/* Writes precompiled headers, and goes on from them. Each side looks for what clang does not carry
 * over, and then sets `may_differ`. */
#include "daemon/compiler/bridge/clang.h"

#include "daemon/compiler/bridge/buffer.h"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/SourceManagerInternals.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaCUDA.h>
#include <clang/Serialization/ASTWriter.h>
#include <llvm/IR/Module.h>

using namespace clang;

namespace
{

/* CUDA holds back some diagnostics until a function turns out to run on the device, and a header
 * does not store them. An attribute that changes no code marks the functions that had any. */
using LostDiagnostics = NoThreadSafetyAnalysisAttr;

bool has_lost_diagnostics(const Decl *declaration)
{
    return declaration && declaration->getCanonicalDecl()->hasAttr<LostDiagnostics>();
}

/* Such a lambda is named by a count that starts again after the header. */
bool has_counted_lambda(const DeclContext &scope)
{
    return any_of(scope.noload_decls(), [](const Decl *declaration) {
        const auto *record = dyn_cast<CXXRecordDecl>(declaration);
        if (record)
            return record->isLambda() && !record->getLambdaContextDecl();
        return isa<NamespaceDecl, LinkageSpecDecl>(declaration) &&
               has_counted_lambda(*cast<DeclContext>(declaration));
    });
}

/* Definitions that a header does not need are read after it, under the levels that it leaves. */
std::vector<DiagnosticsEngine::Level> preprocessor_levels(const DiagnosticsEngine &engine)
{
    std::vector<DiagnosticsEngine::Level> levels;
    for (unsigned id = diag::DIAG_START_LEX + 1; id < diag::NUM_BUILTIN_LEX_DIAGNOSTICS; id++)
        if (engine.getDiagnosticIDs()->isWarningOrExtension(id))
            levels.push_back(engine.getDiagnosticLevel(id, SourceLocation()));
    return levels;
}

StringRef name_of(const SourceManager &sources, FileID id)
{
    OptionalFileEntryRef file = sources.getFileEntryRefForID(id);
    return file ? file->getName() : "";
}

/* #line and #pragma system_header note a file name, which a header holds as stored_path() has it.
 * restore_line_names() can undo that for the file's own name, and must leave any other alone. */
bool loses_line_names(SourceManager &sources)
{
    LineTableInfo &table = sources.getLineTable();
    for (auto &[id, entries] : table) {
        if (sources.isLoadedFileID(id))
            continue;
        StringRef own = name_of(sources, id);
        for (const LineEntry &entry : entries) {
            StringRef name = entry.FilenameID < 0 ? own : table.getFilename(entry.FilenameID);
            if (name != own && (name != stored_path(name) || name == stored_path(own)))
                return true;
        }
    }
    return false;
}

class Writer : public PCHGenerator
{
    const bridge_clang_input &input;
    bridge_clang_output &output;
    std::shared_ptr<PCHBuffer> buffer;
    Sema *sema = nullptr;
    std::vector<DiagnosticsEngine::Level> first_levels;

    /* The list that these join is stored, and has no other variables. Restorer takes them back. */
    void save_variables_used_by_host(ASTContext &ast)
    {
        auto variables = to_vector(ast.CUDADeviceVarODRUsedByHost);
        llvm::sort(variables, [](auto *a, auto *b) { return a->getLocation() < b->getLocation(); });
        for (const VarDecl *variable : variables)
            sema->DeclsToCheckForDeferredDiags.insert(const_cast<VarDecl *>(variable));
    }

    void look_for_losses(ASTContext &ast)
    {
        for (auto &[function, diagnostics] : sema->DeviceDeferredDiags) {
            auto *first = const_cast<FunctionDecl *>(&*function);
            output.may_differ |= first->isFromASTFile();
            first->addAttr(LostDiagnostics::CreateImplicit(ast));
        }
        output.may_differ |= !ast.CUDAExternalDeviceDeclODRUsedByHost.empty() ||
                             !ast.CUDAImplicitHostDeviceFunUsedByDevice.empty() ||
                             has_counted_lambda(*ast.getTranslationUnitDecl()) ||
                             loses_line_names(ast.getSourceManager()) ||
                             preprocessor_levels(sema->Diags) != first_levels;
    }

  public:
    Writer(CompilerInstance &compiler, const bridge_clang_input &input, bridge_clang_output &output,
           const std::shared_ptr<PCHBuffer> &buffer)
        : PCHGenerator(compiler.getPreprocessor(), compiler.getModuleCache(), "-", "", buffer,
                       compiler.getCodeGenOpts(), {}, /*AllowASTWithErrors=*/false,
                       /*IncludeTimestamps=*/false),
          input(input), output(output), buffer(buffer)
    {
    }

    void InitializeSema(Sema &started) override
    {
        sema = &started;
        first_levels = preprocessor_levels(started.Diags);
        PCHGenerator::InitializeSema(started);
    }

    void HandleTranslationUnit(ASTContext &ast) override
    {
        /* Every compile loads the functions of this list. The search for held-back diagnostics
         * starts only from those that are emitted whether or not they are called. */
        sema->DeclsToCheckForDeferredDiags.remove_if([&](Decl *declaration) {
            auto *function = dyn_cast<FunctionDecl>(declaration);
            return !input.observer || !function ||
                   sema->getEmissionStatus(function, /*Final=*/true) !=
                       Sema::FunctionEmissionStatus::Emitted;
        });
        if (input.observer) {
            save_variables_used_by_host(ast);
            look_for_losses(ast);
        }
        PCHGenerator::HandleTranslationUnit(ast);
        output.counter = getPreprocessor().getCounterValue();
        if (buffer->IsComplete)
            output.precompiled = copy_to_buffer({ buffer->Data.data(), buffer->Data.size() });
    }
};

class Restorer : public SemaConsumer
{
    Sema *sema = nullptr;

    /* clang lists the functions that run on the device only if it holds some diagnostic back. */
    void InitializeSema(Sema &started) override
    {
        sema = &started;
        if (sema->getLangOpts().CUDA)
            sema->DeviceDeferredDiags.try_emplace(nullptr);
    }

    void HandleTranslationUnit(ASTContext &ast) override
    {
        for (Decl *declaration : sema->DeclsToCheckForDeferredDiags)
            if (auto *variable = dyn_cast<VarDecl>(declaration))
                ast.CUDADeviceVarODRUsedByHost.insert(variable);
    }
};

/* The text that is precompiled stands in for the source, under another name and on other lines. */
class PlaceWatcher : public PPCallbacks
{
    const SourceManager &sources;
    bool &may_differ;

    void MacroExpands(const Token &name, const MacroDefinition &macro, SourceRange,
                      const MacroArgs *) override
    {
        if (!macro.getMacroInfo()->isBuiltinMacro())
            return;
        StringRef text = name.getIdentifierInfo()->getName();
        may_differ |= text == "__BASE_FILE__" ||
                      ((text == "__LINE__" || text.starts_with("__FILE_")) &&
                       sources.isWrittenInMainFile(sources.getExpansionLoc(name.getLocation())));
    }

  public:
    PlaceWatcher(const SourceManager &sources, bool &may_differ)
        : sources(sources), may_differ(may_differ)
    {
    }
};

/* Moves the source's lexer past the directives that are precompiled. */
class Resumer : public PPCallbacks
{
    const bridge_clang_input &input;
    const bridge_resumption &resumption;
    const Spellings &spellings;
    Preprocessor &preprocessor;
    bool &may_differ;
    size_t next = 1;

    void pass(const Token &name)
    {
        if (next < resumption.offset_count &&
            preprocessor.getSourceManager().isWrittenInMainFile(name.getLocation()))
            static_cast<Lexer *>(preprocessor.getCurrentFileLexer())
                ->seek(resumption.offsets[next++], /*IsAtStartOfLine=*/true);
    }

    void MacroDefined(const Token &name, const MacroDirective *) override
    {
        pass(name);
    }

    void MacroUndefined(const Token &name, const MacroDefinition &, const MacroDirective *) override
    {
        pass(name);
    }

    /* A file keeps the name under which it was first read, and a header's files are opened late. */
    void LexedFileChanged(FileID id, LexedFileChangeReason reason, SrcMgr::CharacteristicKind,
                          FileID, SourceLocation) override
    {
        OptionalFileEntryRef file = preprocessor.getSourceManager().getFileEntryRefForID(id);
        if (reason != LexedFileChangeReason::EnterFile || !file)
            return;
        std::string name = file->getNameAsRequested().str();
        const char *first = resumption.first_path(input.context, name.c_str());
        may_differ |= name != file->getName() || (first && spellings.contains(stored_path(first)));
    }

    void EndOfMainFile() override
    {
        may_differ |= next < resumption.offset_count;
    }

  public:
    Resumer(const bridge_clang_input &input, const Spellings &spellings, Preprocessor &preprocessor,
            bool &may_differ)
        : input(input), resumption(*input.resumption), spellings(spellings),
          preprocessor(preprocessor), may_differ(may_differ)
    {
    }
};

} // namespace

std::unique_ptr<ASTConsumer> make_writer(CompilerInstance &compiler,
                                         const bridge_clang_input &input,
                                         bridge_clang_output &output)
{
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<PlaceWatcher>(compiler.getSourceManager(), output.may_differ));
    return std::make_unique<Writer>(compiler, input, output, std::make_shared<PCHBuffer>());
}

std::unique_ptr<ASTConsumer> make_restorer()
{
    return std::make_unique<Restorer>();
}

void restore_line_names(CompilerInstance &compiler)
{
    SourceManager &sources = compiler.getSourceManager();
    const Spellings &spellings = spellings_of(compiler);
    LineTableInfo &table = sources.getLineTable();
    for (auto &[id, entries] : table) {
        for (LineEntry &entry : entries) {
            if (entry.FilenameID < 0)
                continue;
            StringRef stored = table.getFilename(entry.FilenameID);
            StringRef spelled = spellings.lookup(stored);
            if (!spelled.empty() && spelled != stored && spelled == name_of(sources, id))
                entry.FilenameID = static_cast<int>(table.getLineTableFilenameID(spelled));
        }
    }
}

void resume(CompilerInstance &compiler, const bridge_clang_input &input,
            bridge_clang_output &output)
{
    Preprocessor &preprocessor = compiler.getPreprocessor();
    preprocessor.setCounterValue(input.resumption->counter);
    if (input.resumption->offset_count > 0)
        preprocessor.setSkipMainFilePreamble(input.resumption->offsets[0], /*StartOfLine=*/true);
    preprocessor.addPPCallbacks(
        std::make_unique<Resumer>(input, spellings_of(compiler), preprocessor, output.may_differ));
}

/* A type with no name is mangled as "$_" and a number, in the order in which clang meets them. */
bool may_differ_after_resuming(Sema &sema, CodeGenerator &generator)
{
    return any_of(sema.CUDA().DeviceKnownEmittedFns,
                  [](auto &called) { return has_lost_diagnostics(called.first); }) ||
           any_of(generator.GetModule()->global_values(), [&](llvm::GlobalValue &global) {
               return global.getName().contains("$_") ||
                      has_lost_diagnostics(generator.GetDeclForMangledName(global.getName()));
           });
}
