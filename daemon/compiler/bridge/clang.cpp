/* Runs clang's front end in this process, on files that come from a callback. */
#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/bridge/buffer.h"
#include "daemon/compiler/bridge/tokens.h"

#include <clang/Basic/FileSystemStatCache.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Serialization/ASTWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Support/xxhash.h>

using namespace clang;
using llvm::ErrorOr;
namespace vfs = llvm::vfs;
namespace fs = llvm::sys::fs;

namespace
{

vfs::Status make_status(const Twine &path, fs::file_type type, uint64_t identity, size_t size)
{
    return { path,        fs::UniqueID(static_cast<uint64_t>(type), identity), {}, 0, 0, size, type,
             fs::all_read };
}

class CallbackFile : public vfs::File
{
    vfs::Status status_;
    StringRef bytes;

  public:
    CallbackFile(const Twine &path, const bridge_file &file)
        : status_(make_status(path, fs::file_type::regular_file, file.identity, file.size)),
          bytes(file.data, file.size)
    {
    }
    ErrorOr<vfs::Status> status() override
    {
        return status_;
    }
    std::error_code close() override
    {
        return {};
    }
    ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const Twine &name, int64_t, bool,
                                                           bool) override
    {
        return llvm::MemoryBuffer::getMemBuffer(bytes, name.str());
    }
};

class CallbackFileSystem : public vfs::FileSystem
{
    const bridge_clang_input &input;

  public:
    explicit CallbackFileSystem(const bridge_clang_input &input) : input(input)
    {
    }

    ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &path) override
    {
        bridge_file file{};
        int r = input.read_file(input.context, path.str().c_str(), &file);
        if (r < 0)
            return std::error_code(-r, std::generic_category());
        return std::make_unique<CallbackFile>(path, file);
    }
    ErrorOr<vfs::Status> status(const Twine &path) override
    {
        auto file = openFileForRead(path);
        if (!file)
            return file.getError();
        return (*file)->status();
    }
    vfs::directory_iterator dir_begin(const Twine &, std::error_code &error) override
    {
        error = std::make_error_code(std::errc::operation_not_permitted);
        return {};
    }
    std::error_code setCurrentWorkingDirectory(const Twine &) override
    {
        return {};
    }
    ErrorOr<std::string> getCurrentWorkingDirectory() const override
    {
        return std::string();
    }
    std::error_code makeAbsolute(SmallVectorImpl<char> &) const override
    {
        return {};
    }
};

/* clang skips a search directory that is missing, and a file that appears there later would then
 * go unnoticed. Told that every directory exists, it asks for each file by its whole path. */
class EveryDirectoryExists : public FileSystemStatCache
{
    std::error_code getStat(StringRef path, vfs::Status &status, bool is_file,
                            std::unique_ptr<vfs::File> *file, vfs::FileSystem &files) override
    {
        /* -include-pch first asks whether its file is a directory of precompiled headers. */
        if (is_file || (path.starts_with("/<") && path.ends_with(".pch")))
            return get(path, status, is_file, file, nullptr, files);
        status = make_status(path, fs::file_type::directory_file, llvm::xxh3_64bits(path), 0);
        return {};
    }
};

class ClockWatcher : public PPCallbacks
{
    bool &read_clock;

  public:
    explicit ClockWatcher(bool &read_clock) : read_clock(read_clock)
    {
    }

    void MacroExpands(const Token &name, const MacroDefinition &macro, SourceRange,
                      const MacroArgs *) override
    {
        if (!macro.getMacroInfo()->isBuiltinMacro())
            return;
        StringRef text = name.getIdentifierInfo()->getName();
        read_clock |= text == "__DATE__" || text == "__TIME__" || text == "__TIMESTAMP__";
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

/* In registers, a union travels as the LLVM type of one member, and what the others keep in that
 * one's padding is lost. So such a union, and whatever holds it, is made to travel in memory. */
class UnionGuard : public ASTConsumer
{
    static bool is_at_risk(const RecordDecl &record, const FieldDecl *field)
    {
        const Type *type = field->getType()->getBaseElementTypeUnsafe();
        const RecordDecl *inner = type->getAsRecordDecl();
        if (!record.isUnion())
            return inner &&
                   inner->getArgPassingRestrictions() == RecordArgPassingKind::CanNeverPassInRegs;
        const auto *vector = type->getAs<clang::VectorType>();
        return inner || (vector && !llvm::isPowerOf2_32(vector->getNumElements()));
    }

    void HandleTagDeclDefinition(TagDecl *tag) override
    {
        auto *record = dyn_cast<RecordDecl>(tag);
        if (record &&
            any_of(record->fields(), [&](auto *field) { return is_at_risk(*record, field); }))
            record->setArgPassingRestrictions(RecordArgPassingKind::CanNeverPassInRegs);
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
            std::make_unique<ClockWatcher>(output.read_clock));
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
        all.push_back(std::make_unique<UnionGuard>());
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

class ModuleAction : public EmitLLVMOnlyAction
{
    const bridge_clang_input &input;
    bridge_clang_output &output;

    void EndSourceFileAction() override
    {
        bool is_whole = !getCompilerInstance().getDiagnostics().hasErrorOccurred();
        if (is_whole && input.skips_body)
            output.skipped_needed_body |= lacks_skipped_body(*getCodeGenerator());
        if (is_whole && input.inspect)
            input.inspect(getCodeGenerator());
        EmitLLVMOnlyAction::EndSourceFileAction();
    }

  public:
    ModuleAction(const bridge_clang_input *input, bridge_clang_output *output)
        : EmitLLVMOnlyAction(llvm::unwrap(input->llvm)), input(*input), output(*output)
    {
    }
};

bool make_module(CompilerInstance &compiler, const bridge_clang_input &input,
                 bridge_clang_output &output)
{
    Watched<ModuleAction> action(input, output, &input, &output);
    if (!compiler.ExecuteAction(action))
        return false;
    output.module = llvm::wrap(action.takeModule().release());
    return output.module != nullptr;
}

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
    auto invocation = std::make_shared<CompilerInvocation>();
    DiagnosticOptions plain;
    DiagnosticsEngine early(DiagnosticIDs::create(), plain, new TextDiagnosticPrinter(log, plain));
    if (!CompilerInvocation::CreateFromArgs(*invocation, { input.args, input.n_args }, early)) {
        output.bad_arguments = true;
        return false;
    }

    CompilerInstance compiler(invocation);
    compiler.setVerboseOutputStream(llvm::nulls());
    compiler.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<CallbackFileSystem>(input));
    compiler.createDiagnostics(new TextDiagnosticPrinter(log, compiler.getDiagnosticOpts()));
    compiler.createFileManager();
    compiler.getFileManager().setStatCache(std::make_unique<EveryDirectoryExists>());

    switch (input.action) {
    case BRIDGE_CLANG_MODULE:
        return make_module(compiler, input, output);
    case BRIDGE_CLANG_PRECOMPILE:
        return precompile(compiler, input, output);
    case BRIDGE_CLANG_CHECK: {
        Watched<SyntaxOnlyAction> action(input, output);
        return compiler.ExecuteAction(action);
    }
    case BRIDGE_CLANG_TOKENS:
        return compiler.ExecuteAction(*make_token_action(input));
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
