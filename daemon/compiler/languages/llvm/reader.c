#include "daemon/compiler/languages/llvm/reader.h"

#include "daemon/compiler/bridge/reader.h"
#include "proto/base/text.h"

static bool starts_with(struct span bytes, const char *magic)
{
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

bool ir_is_bitcode(struct span bytes)
{
    return starts_with(bytes, "BC\xc0\xde") || starts_with(bytes, "\xde\xc0\x17\x0b");
}

/* LLVM's parser needs a NUL at the end. */
static struct span plain_text(struct job *job, struct span bytes)
{
    bytes = text_without_bom(bytes);
    struct span text = text_without_final_nuls(bytes.data, bytes.size);
    return span_of(arena_copy(&job->arena, text.data, text.size), text.size);
}

int ir_read(struct job *job, const char *name, struct span bytes, const char *layout,
            LLVMModuleRef *ret_module)
{
    bool is_text = !ir_is_bitcode(bytes);
    if (is_text)
        bytes = plain_text(job, bytes);
    CLEANUP(LLVMDisposeMemoryBufferp)
    LLVMMemoryBufferRef input =
        LLVMCreateMemoryBufferWithMemoryRange(bytes.data, bytes.size, name, is_text);

    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = NULL;
    LLVMModuleRef module = is_text ? bridge_read_ir_text(job->llvm, input, layout, &log)
                                   : bridge_read_ir_bitcode(job->llvm, input, &log);
    buffer_add(&job->log, LLVMGetBufferStart(log), LLVMGetBufferSize(log));
    if (!module)
        return JITC_ERROR_REJECTED;
    *ret_module = module;
    return 0;
}
