/* The bridges to clang share these. Each object that they make keeps references to their
 * arguments. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

/* Returns null if clang rejects the arguments. */
std::unique_ptr<clang::CompilerInstance>
make_compiler(const bridge_clang_input &input, llvm::raw_ostream &log, bridge_errors &errors);

std::unique_ptr<clang::FrontendAction> make_token_action(const bridge_clang_input &input);
std::unique_ptr<clang::ASTConsumer> make_changer(unsigned changes);
std::unique_ptr<clang::ASTConsumer> make_tolerance(unsigned changes);
