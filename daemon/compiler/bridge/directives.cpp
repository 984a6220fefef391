/* Finds the directives that a text starts with, without carrying them out. */
#include "daemon/compiler/bridge/bridge.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

using namespace clang;

void bridge_scan_directives(const char *text, size_t size, bool is_cxx,
                            bridge_directive_handler *handler, void *context)
{
    LangOptions language;
    language.LineComment = true;
    language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = is_cxx;
    language.RawStringLiterals = is_cxx;
    Lexer lexer(SourceLocation(), language, text, text, text + size);

    Token token;
    auto next = [&] {
        lexer.LexFromRawLexer(token);
        size_t length = token.is(tok::raw_identifier) ? token.getLength() : 0;
        return bridge_word{ lexer.getBufferLocation() - length, length };
    };
    auto is_at_end = [&] { return token.isOneOf(tok::eod, tok::eof); };
    for (next(); token.is(tok::hash) && token.isAtStartOfLine(); next()) {
        bridge_directive directive{};
        directive.begin = lexer.getCurrentBufferOffset() - token.getLength();
        lexer.setParsingPreprocessorDirective(true);
        directive.name = next();
        if (!is_at_end())
            directive.operand = next();
        while (!is_at_end())
            next();
        directive.end = lexer.getCurrentBufferOffset();
        if (!handler(context, &directive))
            return;
    }
}
