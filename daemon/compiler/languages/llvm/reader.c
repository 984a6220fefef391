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
static struct span plain_text(struct compilation *comp, struct span bytes)
{
    bytes = text_without_bom(bytes);
    struct span text = text_without_final_nuls(bytes.data, bytes.size);
    return span_of(arena_copy(&comp->arena, text.data, text.size), text.size);
}

int ir_read(struct compilation *comp, const char *name, struct span bytes, const char *layout,
            LLVMModuleRef *ret_module)
{
    bool is_text = !ir_is_bitcode(bytes);
    if (is_text)
        bytes = plain_text(comp, bytes);
    CLEANUP(LLVMDisposeMemoryBufferp)
    LLVMMemoryBufferRef input =
        LLVMCreateMemoryBufferWithMemoryRange(bytes.data, bytes.size, name, is_text);

    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = NULL;
    LLVMModuleRef module = is_text ? bridge_read_ir_text(comp->llvm, input, layout, &log)
                                   : bridge_read_ir_bitcode(comp->llvm, input, &log);
    buffer_add(&comp->log, LLVMGetBufferStart(log), LLVMGetBufferSize(log));
    if (!module)
        return JITC_ERROR_REJECTED;
    *ret_module = module;
    return 0;
}
