/* Tells a struct bridge_observer what the preprocessor meets in the start of a source. */
#include "daemon/compiler/bridge/clang.h"

#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/Preprocessor.h>

using namespace clang;

namespace
{

class Reporter : public PPCallbacks
{
    const bridge_observer &observer;
    Preprocessor &preprocessor;
    const SourceManager &sources;
    const IdentifierInfo *define, *undef;

    llvm::DenseSet<const IdentifierInfo *> reported;
    /* The identifiers since the last "define" or "undef", which count unless it was a directive. */
    SmallVector<const IdentifierInfo *> held;
    size_t tokens = 0;
    bool is_over = false;

    void report(const IdentifierInfo *name)
    {
        if (reported.insert(name).second)
            observer.on_name(observer.context, { name->getNameStart(), name->getLength() });
    }

    void report_held()
    {
        for (const IdentifierInfo *name : held)
            report(name);
        held.clear();
    }

    bool is_loose(SourceLocation place) const
    {
        const PreprocessorLexer *lexer = preprocessor.getCurrentFileLexer();
        return sources.isWrittenInCommandLineFile(place) ||
               (sources.isWrittenInMainFile(place) &&
                lexer->conditional_begin() == lexer->conditional_end());
    }

    void note_definition(const Token &name)
    {
        held.clear();
        if (!is_over && !is_loose(name.getLocation()))
            report(name.getIdentifierInfo());
    }

    void MacroDefined(const Token &name, const MacroDirective *) override
    {
        note_definition(name);
    }

    void MacroUndefined(const Token &name, const MacroDefinition &, const MacroDirective *) override
    {
        note_definition(name);
    }

    void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                      const MacroArgs *) override
    {
        if (!is_over)
            report(name.getIdentifierInfo());
    }

    /* clang passes over a file whose guard is defined, and reads no token to tell. */
    void FileSkipped(const FileEntryRef &file, const Token &, SrcMgr::CharacteristicKind) override
    {
        HeaderSearch &search = preprocessor.getHeaderSearchInfo();
        const IdentifierInfo *guard =
            search.getFileInfo(file).getControllingMacro(search.getExternalLookup());
        if (!is_over && guard)
            report(guard);
    }

    /* For _Pragma too, the current lexer is then at the pragma's text. */
    void PragmaDirective(SourceLocation place, PragmaIntroducerKind introducer) override
    {
        auto *lexer = static_cast<Lexer *>(preprocessor.getCurrentLexer());
        StringRef rest = lexer && introducer != PIK___pragma
                             ? lexer->getBuffer().drop_front(lexer->getCurrentBufferOffset())
                             : "";
        rest = rest.take_until([](char c) { return c == '\n'; });
        if (sources.getFileID(place) != preprocessor.getPredefinesFileID())
            observer.on_pragma(observer.context, { rest.data(), rest.size() });
    }

    void HasInclude(SourceLocation, StringRef name, bool, OptionalFileEntryRef file,
                    SrcMgr::CharacteristicKind) override
    {
        if (!is_over && !file)
            observer.on_absent(observer.context, { name.data(), name.size() });
    }

    void LexedFileChanged(FileID file, LexedFileChangeReason reason, SrcMgr::CharacteristicKind,
                          FileID left, SourceLocation place) override
    {
        if (is_over || reason != LexedFileChangeReason::ExitFile || file != sources.getMainFileID())
            return;
        report_held();
        bool is_start = left == preprocessor.getPredefinesFileID();
        size_t offset = is_start ? 0 : sources.getFileOffset(place);
        is_over = !observer.on_return(observer.context, offset, tokens);
        preprocessor.setPreprocessToken(!is_over);
    }

    void EndOfMainFile() override
    {
        report_held();
    }

  public:
    Reporter(const bridge_observer &observer, Preprocessor &preprocessor)
        : observer(observer), preprocessor(preprocessor), sources(preprocessor.getSourceManager()),
          define(&preprocessor.getIdentifierTable().get("define")),
          undef(&preprocessor.getIdentifierTable().get("undef"))
    {
    }

    void take(const Token &token)
    {
        tokens++;
        if (is_over || token.isAnnotation() || token.is(tok::raw_identifier))
            return;
        const IdentifierInfo *name = token.getIdentifierInfo();
        if (name == define || name == undef) {
            report_held();
            report(name);
        } else if (name) {
            held.push_back(name);
        }
    }
};

} // namespace

TokenWatcher start_observer(Preprocessor &preprocessor, const bridge_observer &observer)
{
    observer.on_start(observer.context);
    auto owned = std::make_unique<Reporter>(observer, preprocessor);
    Reporter *reporter = owned.get();
    preprocessor.addPPCallbacks(std::move(owned));
    preprocessor.setPreprocessToken(true);
    return [reporter](const Token &token) { reporter->take(token); };
}
