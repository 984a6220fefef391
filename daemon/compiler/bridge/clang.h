/* What the bridges to clang share. Whatever is made here keeps referring to its arguments. */
#pragma once

#include "daemon/compiler/bridge/bridge.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

/* Null if the arguments are wrong. */
std::unique_ptr<clang::CompilerInstance>
make_compiler(const bridge_clang_input &input, llvm::raw_ostream &log, bridge_errors &errors);

std::unique_ptr<clang::FrontendAction> make_token_action(const bridge_clang_input &input);
std::unique_ptr<clang::ASTConsumer> make_changer(unsigned changes);
