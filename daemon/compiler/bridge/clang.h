/* The bridges to clang share these. Each object that they make keeps references to their
 * arguments. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

namespace clang
{
class CodeGenerator;
}

/* Returns null if clang rejects the arguments. */
std::unique_ptr<clang::CompilerInstance>
make_compiler(const bridge_clang_input &input, llvm::raw_ostream &log, bridge_errors &errors);

std::unique_ptr<clang::FrontendAction> make_token_action(const bridge_clang_input &input);
std::unique_ptr<clang::ASTConsumer> make_changer(unsigned changes);
void settle_order(clang::CodeGenerator &generator);

/* A preprocessor has room for one watcher of tokens, so these two only make theirs. The first is
 * for the tokens that the parser gets, and the second for all. */
using TokenWatcher = llvm::unique_function<void(const clang::Token &)>;
std::unique_ptr<clang::ASTConsumer> make_tolerance(unsigned changes, TokenWatcher &watcher);
TokenWatcher start_observer(clang::Preprocessor &preprocessor, const bridge_observer &observer);

/* A precompiled header stores its files' paths without their "." steps. The compiler's file system
 * has the input's precompiled_paths as they were spelled, by their stored forms. */
using Spellings = llvm::StringMap<llvm::StringRef>;
llvm::SmallString<128> stored_path(llvm::StringRef path);
const Spellings &spellings_of(clang::CompilerInstance &compiler);
/* Gives those spellings back to the loaded headers' #line entries. */
void restore_line_names(clang::CompilerInstance &compiler);

/* The consumer that makes output.precompiled. */
std::unique_ptr<clang::ASTConsumer> make_writer(clang::CompilerInstance &compiler,
                                                const bridge_clang_input &input,
                                                bridge_clang_output &output);
/* Applies input.resumption, once the headers are loaded. */
void resume(clang::CompilerInstance &compiler, const bridge_clang_input &input,
            bridge_clang_output &output);
/* A consumer that must come before the code generator of a compile that resumes. */
std::unique_ptr<clang::ASTConsumer> make_restorer();
bool may_differ_after_resuming(clang::Sema &sema, clang::CodeGenerator &generator);
