/* Sets clang up to read files that come from a callback. */
#include "daemon/compiler/bridge/clang.h"

#include <clang/Basic/FileSystemStatCache.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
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

} // namespace

std::unique_ptr<CompilerInstance> make_compiler(const bridge_clang_input &input, raw_ostream &log)
{
    auto invocation = std::make_shared<CompilerInvocation>();
    DiagnosticOptions plain;
    DiagnosticsEngine early(DiagnosticIDs::create(), plain, new TextDiagnosticPrinter(log, plain));
    if (!CompilerInvocation::CreateFromArgs(*invocation, { input.args, input.n_args }, early))
        return nullptr;

    auto compiler = std::make_unique<CompilerInstance>(invocation);
    compiler->setVerboseOutputStream(llvm::nulls());
    compiler->setVirtualFileSystem(llvm::makeIntrusiveRefCnt<CallbackFileSystem>(input));
    compiler->createDiagnostics(new TextDiagnosticPrinter(log, compiler->getDiagnosticOpts()));
    compiler->createFileManager();
    compiler->getFileManager().setStatCache(std::make_unique<EveryDirectoryExists>());
    return compiler;
}
