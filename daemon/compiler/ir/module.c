#include "daemon/compiler/ir/module.h"

#include "daemon/compiler/bridge/bridge.h"
#include "proto/format/schema.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>

static LLVMValueRef first_variable_or_alias(LLVMModuleRef module)
{
    LLVMValueRef variable = LLVMGetFirstGlobal(module);
    return variable ? variable : LLVMGetFirstGlobalAlias(module);
}

LLVMValueRef module_first_global(LLVMModuleRef module)
{
    LLVMValueRef function = LLVMGetFirstFunction(module);
    return function ? function : first_variable_or_alias(module);
}

LLVMValueRef module_next_global(LLVMValueRef global)
{
    LLVMModuleRef module = LLVMGetGlobalParent(global);
    if (LLVMIsAFunction(global)) {
        LLVMValueRef next = LLVMGetNextFunction(global);
        return next ? next : first_variable_or_alias(module);
    }
    if (LLVMIsAGlobalVariable(global)) {
        LLVMValueRef next = LLVMGetNextGlobal(global);
        return next ? next : LLVMGetFirstGlobalAlias(module);
    }
    return LLVMGetNextGlobalAlias(global);
}

LLVMValueRef module_find_global(LLVMModuleRef module, const char *name)
{
    LLVMValueRef global = LLVMGetNamedFunction(module, name);
    if (!global)
        global = LLVMGetNamedGlobal(module, name);
    return global ? global : LLVMGetNamedGlobalAlias(module, name, strlen(name));
}

static const char *const warning_groups[WARNING_GROUPS + 1] = {
    "pass-failed", "frame-larger-than", "inline-asm", "attribute-warning", "backend-plugin", NULL,
};

void diagnostics_take_option(struct diagnostics *diagnostics, const char *text)
{
    const char *negated = string_after(text, "no-");
    const char *as_error = string_after(negated ?: text, "error=");
    const char *name = as_error ?: negated ?: text;
    if (negated && string_equal(negated, "error"))
        diagnostics->warnings_are_errors = false;

    for (size_t i = 0; i < WARNING_GROUPS; i++) {
        struct warning_group *group = &diagnostics->groups[i];
        if (!string_equal(name, warning_groups[i]) && !string_equal(name, "everything"))
            continue;
        if (as_error)
            *group = (struct warning_group){ negated && group->is_off, !negated, negated };
        else
            group->is_off = negated;
    }
}

static void report(LLVMDiagnosticInfoRef info, void *context)
{
    struct diagnostics *diagnostics = context;
    LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(info);
    if (severity != LLVMDSError && severity != LLVMDSWarning)
        return;
    CLEANUP(LLVMDisposeMessagep) char *description = LLVMGetDiagInfoDescription(info);
    const char *text = string_after(description, "<unknown>:0:0: ") ?: description;

    const struct warning_group *group =
        &diagnostics->groups[names_find(warning_groups, bridge_warning_group(info))];
    if (severity == LLVMDSWarning && (diagnostics->hide_warnings || group->is_off))
        return;

    bool is_error = severity == LLVMDSError || group->is_error ||
                    (diagnostics->warnings_are_errors && !group->is_never_error);
    size_t size = strlen(text);
    while (size > 0 && text[size - 1] == '\n')
        size--;
    buffer_printf(diagnostics->log, "%s: %.*s\n", is_error ? "error" : "warning", (int)size, text);
    diagnostics->failed |= is_error;
}

LLVMContextRef module_new_context(struct diagnostics *diagnostics)
{
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, report, diagnostics);
    return context;
}

LLVMModuleRef module_read_bitcode(LLVMContextRef context, struct span bitcode)
{
    CLEANUP(LLVMDisposeMemoryBufferp)
    LLVMMemoryBufferRef bytes =
        LLVMCreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "", false);
    LLVMModuleRef module = NULL;
    return LLVMParseBitcodeInContext2(context, bytes, &module) ? NULL : module;
}

void module_print(LLVMModuleRef module, struct buffer *out)
{
    CLEANUP(LLVMDisposeMessagep) char *text = LLVMPrintModuleToString(module);
    buffer_add_string(out, text);
}

void module_run_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMCantFail(LLVMRunPasses(module, passes, machine, options));
    LLVMDisposePassBuilderOptions(options);
}

void global_internalize(LLVMValueRef global)
{
    if (global_is_local(global))
        return;
    LLVMSetLinkage(global, LLVMInternalLinkage);
    if (!LLVMIsAGlobalAlias(global))
        LLVMSetComdat(global, NULL);
}

bool global_is_local(LLVMValueRef global)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

bool global_is_marked_used(LLVMValueRef global)
{
    FOR_EACH_USE (use, global) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAGlobalVariable(user)
                ? LLVMGetLinkage(user) == LLVMAppendingLinkage
                : (LLVMIsAConstantExpr(user) || LLVMIsAConstantArray(user)) &&
                      global_is_marked_used(user))
            return true;
    }
    return false;
}

bool function_is_kernel(LLVMValueRef function)
{
    unsigned convention = LLVMGetFunctionCallConv(function);
    return convention == LLVMPTXKernelCallConv || convention == LLVMAMDGPUKERNELCallConv;
}

struct span function_attribute(LLVMValueRef function, const char *name)
{
    LLVMAttributeRef attribute = LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                               name, (unsigned)strlen(name));
    if (!attribute)
        return span_of(NULL, 0);
    unsigned size = 0;
    const char *value = LLVMGetStringAttributeValue(attribute, &size);
    return span_of(value ? value : "", size);
}

void function_set_attribute(LLVMValueRef function, const char *name, struct span value)
{
    unsigned name_size = (unsigned)strlen(name);
    if (!value.data) {
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, name_size);
        return;
    }
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(context, name, name_size, value.data, (unsigned)value.size));
}

bool function_is_marked(LLVMValueRef function, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind(name));
}

void function_mark(LLVMValueRef function, const char *name)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, attribute_kind(name), 0));
}

void function_unmark(LLVMValueRef function, const char *name)
{
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind(name));
}

LLVMMetadataRef global_metadata(LLVMValueRef global, const char *kind)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(global));
    unsigned id = metadata_kind(context, kind);
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    LLVMMetadataRef found = NULL;
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) == id)
            found = LLVMValueMetadataEntriesGetMetadata(entries, i);
    LLVMDisposeValueMetadataEntries(entries);
    return found;
}
