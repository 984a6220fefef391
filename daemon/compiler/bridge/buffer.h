#pragma once

#include <llvm-c/Core.h>
#include <llvm/ADT/StringRef.h>

inline LLVMMemoryBufferRef copy_to_buffer(llvm::StringRef bytes)
{
    return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "");
}
