/* Sets clang up to read files that come from a callback. */
#include "daemon/compiler/bridge/clang.h"

#include <clang/Basic/AllDiagnostics.h>
#include <clang/Basic/FileSystemStatCache.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/Support/Path.h>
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
    CallbackFile(const Twine &path, const bridge_file &file, bool is_renamed)
        : status_(make_status(path, fs::file_type::regular_file, file.identity, file.size)),
          bytes(file.data, file.size)
    {
        status_.ExposesExternalVFSPath = is_renamed;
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
    Spellings spellings;

    explicit CallbackFileSystem(const bridge_clang_input &input) : input(input)
    {
        for (StringRef path : ArrayRef(input.precompiled_paths, input.precompiled_path_count))
            spellings.try_emplace(stored_path(path), path);
    }

    ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &name) override
    {
        std::string asked = name.str();
        auto spelled = spellings.find(asked);
        std::string path = spelled == spellings.end() ? asked : spelled->second.str();
        bridge_file file{};
        int r = input.read_file(input.context, path.c_str(), &file);
        if (r < 0)
            return std::error_code(-r, std::generic_category());
        return std::make_unique<CallbackFile>(path, file, path != asked);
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

unsigned kind_of(const Diagnostic &error)
{
    switch (error.getID()) {
    case diag::err_pp_file_not_found:
    case diag::err_pp_file_not_found_angled_include_not_fatal:
    case diag::err_pp_file_not_found_typo_not_fatal:
        return BRIDGE_ERROR_MISSING_FILE;
    case diag::err_undeclared_var_use:
    case diag::err_undeclared_var_use_suggest:
    case diag::err_unknown_typename:
    case diag::err_unknown_typename_suggest:
    case diag::err_no_member:
    case diag::err_no_member_suggest:
        return BRIDGE_ERROR_UNKNOWN_NAME;
    case diag::warn_unknown_diag_option:
        return BRIDGE_ERROR_UNKNOWN_WARNING;
    case diag::err_opencl_requires_extension: {
        /* The third argument is the name of the feature. */
        bool is_owned = error.getArgKind(2) == DiagnosticsEngine::ak_std_string;
        StringRef feature = is_owned ? StringRef(error.getArgStdStr(2)) : error.getArgCStr(2);
        return feature == "__opencl_c_images" ? BRIDGE_ERROR_NEEDS_IMAGES : 0;
    }
    default:
        return 0;
    }
}

class CountingPrinter : public TextDiagnosticPrinter
{
    bridge_errors &errors;

    void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override
    {
        TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
        if (level >= DiagnosticsEngine::Error)
            errors = { errors.count + 1, errors.kinds | kind_of(diagnostic) };
    }

  public:
    CountingPrinter(raw_ostream &log, DiagnosticOptions &options, bridge_errors &errors)
        : TextDiagnosticPrinter(log, options), errors(errors)
    {
    }
};

} // namespace

SmallString<128> stored_path(StringRef path)
{
    SmallString<128> stored = path;
    llvm::sys::path::remove_dots(stored);
    return stored;
}

const Spellings &spellings_of(CompilerInstance &compiler)
{
    return static_cast<CallbackFileSystem &>(compiler.getVirtualFileSystem()).spellings;
}

std::unique_ptr<CompilerInstance> make_compiler(const bridge_clang_input &input, raw_ostream &log,
                                                bridge_errors &errors)
{
    auto invocation = std::make_shared<CompilerInvocation>();
    DiagnosticOptions plain;
    DiagnosticsEngine early(DiagnosticIDs::create(), plain, new TextDiagnosticPrinter(log, plain));
    if (!CompilerInvocation::CreateFromArgs(*invocation, { input.args, input.n_args }, early))
        return nullptr;

    auto compiler = std::make_unique<CompilerInstance>(invocation);
    compiler->setVerboseOutputStream(llvm::nulls());
    compiler->setVirtualFileSystem(llvm::makeIntrusiveRefCnt<CallbackFileSystem>(input));
    compiler->createDiagnostics(new CountingPrinter(log, compiler->getDiagnosticOpts(), errors));
    compiler->createFileManager();
    compiler->getFileManager().setStatCache(std::make_unique<EveryDirectoryExists>());
    return compiler;
}
