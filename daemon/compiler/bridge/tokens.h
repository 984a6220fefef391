#pragma once

#include "daemon/compiler/bridge/bridge.h"

#include <clang/Frontend/FrontendAction.h>

std::unique_ptr<clang::FrontendAction> make_token_action(const bridge_clang_input &input);
