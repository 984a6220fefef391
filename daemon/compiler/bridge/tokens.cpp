/* BRIDGE_CLANG_TOKENS: hands out what clang's parser would be given. */
#include "daemon/compiler/bridge/clang.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

using namespace clang;

namespace
{

class Reporter : public PPCallbacks
{
    const bridge_clang_input &input;
    Preprocessor &preprocessor;
    size_t identifiers = 0;
    SmallString<64> spelling;
    Token previous{};

    void report(bridge_token_kind kind, StringRef text, uint32_t setting, size_t identifier = 0)
    {
        bridge_token token = { kind, text.data(), text.size(), identifier, setting };
        input.on_token(input.context, &token);
    }

    /* Each identifier has a slot for the parser's data. No parser runs here, so it holds a
     * number. */
    size_t number(IdentifierInfo &identifier)
    {
        if (!identifier.getFETokenInfo())
            identifier.setFETokenInfo(reinterpret_cast<void *>(++identifiers));
        return reinterpret_cast<size_t>(identifier.getFETokenInfo()) - 1;
    }

    /* -Wempty-body looks at the lines of ") ;", and at the columns of a loop and of what follows.
     */
    uint32_t setting_of(const Token &token)
    {
        const SourceManager &sources = preprocessor.getSourceManager();
        SourceLocation place = token.getLocation();
        uint32_t position = 0;
        if (token.isAtStartOfLine() || token.isOneOf(tok::kw_for, tok::kw_while) ||
            previous.is(tok::semi))
            position = sources.getPresumedColumnNumber(place);
        else if (token.is(tok::semi) && previous.is(tok::r_paren))
            position = sources.getPresumedLineNumber(previous.getLocation()) ==
                       sources.getSpellingLineNumber(place);
        return token.isAtStartOfLine() | token.hasLeadingSpace() << 1 |
               token.hasLeadingEmptyMacro() << 2 | place.isMacroID() << 3 |
               sources.isInSystemMacro(place) << 4 | position << 5;
    }

    void FileChanged(SourceLocation, FileChangeReason, SrcMgr::CharacteristicKind kind,
                     FileID) override
    {
        report(BRIDGE_TOKEN_FILE, "", static_cast<uint32_t>(kind));
    }

    /* For _Pragma too, the current lexer is then at the pragma's text. */
    void PragmaDirective(SourceLocation, PragmaIntroducerKind introducer) override
    {
        auto *lexer = static_cast<Lexer *>(preprocessor.getCurrentLexer());
        StringRef rest = lexer && introducer != PIK___pragma
                             ? lexer->getBuffer().drop_front(lexer->getCurrentBufferOffset())
                             : "";
        size_t end = rest.find('\n');
        while (end != StringRef::npos && rest.take_front(end).rtrim().ends_with("\\"))
            end = rest.find('\n', end + 1);
        report(BRIDGE_TOKEN_PRAGMA, rest.take_front(end).ltrim(), 0);
    }

  public:
    Reporter(const bridge_clang_input &input, Preprocessor &preprocessor)
        : input(input), preprocessor(preprocessor)
    {
    }

    void report(const Token &token, bool is_in_pragma)
    {
        uint32_t setting = setting_of(token);
        previous = token;
        const char *punctuation = tok::getPunctuatorSpelling(token.getKind());
        if (token.isAnnotation())
            report(BRIDGE_TOKEN_PRAGMA, token.getName(), setting);
        else if (is_in_pragma)
            report(BRIDGE_TOKEN_OTHER, preprocessor.getSpelling(token, spelling), setting);
        else if (punctuation)
            report(BRIDGE_TOKEN_PUNCTUATION, punctuation, setting);
        else if (token.is(tok::identifier))
            report(BRIDGE_TOKEN_IDENTIFIER, token.getIdentifierInfo()->getName(), setting,
                   number(*token.getIdentifierInfo()));
        else
            report(token.is(tok::kw_static)   ? BRIDGE_TOKEN_STATIC
                   : token.is(tok::kw_inline) ? BRIDGE_TOKEN_INLINE
                                              : BRIDGE_TOKEN_OTHER,
                   preprocessor.getSpelling(token, spelling), setting);
    }
};

/* Stands in for the parser's handlers, which expand the macros in a pragma. */
class PragmaReporter : public PragmaHandler
{
    Reporter &reporter;

    void HandlePragma(Preprocessor &preprocessor, PragmaIntroducer, Token &token) override
    {
        for (; token.isNot(tok::eod); preprocessor.Lex(token))
            reporter.report(token, true);
    }

  public:
    explicit PragmaReporter(Reporter &reporter) : reporter(reporter)
    {
    }
};

class TokenAction : public PreprocessorFrontendAction
{
    const bridge_clang_input &input;

    void ExecuteAction() override
    {
        Preprocessor &preprocessor = getCompilerInstance().getPreprocessor();
        auto owned = std::make_unique<Reporter>(input, preprocessor);
        Reporter &reporter = *owned;
        preprocessor.addPPCallbacks(std::move(owned));
        for (const char *space : { "", "clang", "GCC" })
            preprocessor.AddPragmaHandler(space, new PragmaReporter(reporter));

        preprocessor.EnterMainSourceFile();
        Token token;
        for (preprocessor.Lex(token); token.isNot(tok::eof); preprocessor.Lex(token))
            reporter.report(token, false);
    }

  public:
    explicit TokenAction(const bridge_clang_input &input) : input(input)
    {
    }
};

} // namespace

std::unique_ptr<FrontendAction> make_token_action(const bridge_clang_input &input)
{
    return std::make_unique<TokenAction>(input);
}
