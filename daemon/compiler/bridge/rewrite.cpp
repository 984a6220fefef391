#include "daemon/compiler/bridge/rewrite.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Constant.h>
#include <llvm/IR/ReplaceConstant.h>

void bridge_expand_constant_users(LLVMValueRef global)
{
    llvm::convertUsersOfConstantsToInstructions(llvm::unwrap<llvm::Constant>(global));
}
