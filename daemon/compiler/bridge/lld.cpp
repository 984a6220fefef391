#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/bridge/buffer.h"

#include <lld/Common/Driver.h>
#include <llvm/Support/ErrorHandling.h>

LLD_HAS_DRIVER(elf)

bool bridge_lld(const char *const *args, size_t n_args, LLVMMemoryBufferRef *ret_log)
{
    std::string text;
    llvm::raw_string_ostream log(text);
    lld::Result result =
        lld::lldMain({ args, n_args }, llvm::outs(), log, { { lld::Gnu, &lld::elf::link } });
    if (!result.canRunAgain)
        llvm::report_fatal_error(llvm::StringRef(text));
    llvm::outs().flush();
    *ret_log = copy_to_buffer(text);
    return result.retCode == 0;
}
