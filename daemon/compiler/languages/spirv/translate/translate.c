/* The walk over a module, which translates its functions and wraps its entry points. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <llvm-c/Analysis.h>
#include <stdio.h>

static void verify(struct spirv *s)
{
    char problem[512], *message = NULL;
    bool broken = LLVMVerifyModule(s->module, LLVMReturnStatusAction, &message);

    snprintf(problem, sizeof problem, "%s", message);
    LLVMDisposeMessage(message);
    if (broken)
        spirv_fail(s, "the module does not translate to valid LLVM IR: %s", problem);
}

void translate_module(struct spirv *s)
{
    support_check_declarations(s);
    for (const struct entry_point *entry = s->entry_points; entry; entry = entry->next)
        support_check_entry_point(s, entry);

    /* Any function of OpenCL's may be exported, so it is translated even if no kernel calls it. */
    for (struct function *function = s->functions; function && s->is_opencl;
         function = function->next)
        function_define(s, function, dispatch_instruction);

    for (struct entry_point *entry = s->entry_points; entry; entry = entry->next) {
        for (size_t i = 0; i < entry->n_functions; i++)
            function_define(s, entry->functions[i], dispatch_instruction);
        entry_point_wrap(s, entry);
    }
    for (struct variable *variable = s->variables; variable; variable = variable->next)
        variable_export(s, variable);

    verify(s);
}
