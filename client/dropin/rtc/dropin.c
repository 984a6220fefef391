/* The NVRTC drop-in: decides, for each call, between the stored result and the real library. */
#include "client/dropin/core/service.h"
#include "client/dropin/rtc/compile.h"

static bool has_null(const char *const *strings, int count)
{
    for (int i = 0; i < count; i++)
        if (!strings || !strings[i])
            return true;
    return count < 0;
}

static void note_created(struct redirected_library *library, const uintptr_t *args)
{
    const char *source = (const char *)args[1];
    const char *name = (const char *)args[2];
    int header_count = (int)args[3];
    const char *const *headers = (const char *const *)args[4];
    const char *const *header_names = (const char *const *)args[5];

    struct rtc_program *program = rtc_program_add(library, *(const uintptr_t *)args[0]);
    if (!program)
        return;
    if (!source || has_null(headers, header_count) || has_null(header_names, header_count)) {
        program->unusual = "the arguments are invalid";
        return;
    }

    buffer_add_string(&program->source, source);
    buffer_add_string(&program->name, name ?: "");
    for (int i = 0; i < header_count; i++) {
        string_list_add(&program->headers, header_names[i]);
        string_list_add(&program->headers, headers[i]);
    }
    nvrtc_identify(library);
    service_client();
}

/* Returns why the call is passed through, or NULL. */
static const char *take_options(struct rtc_program *program, int count, const char *const *options)
{
    if (!program)
        return "the program was made by an unknown call";
    if (program->unusual)
        return program->unusual;

    program->unusual = "the program is compiled again";
    if (has_null(options, count))
        return "the arguments are invalid";
    for (int i = 0; i < count; i++)
        string_list_add(&program->options, options[i]);
    return rtc_program_is_incomplete(program) ? REASON_NO_MEMORY : NULL;
}

/* Compiles a program that was served from the cache, so that NVRTC can answer calls about it. */
static void catch_up(struct rtc_program *program)
{
    if (program && program->is_served) {
        cached_retract_hit(&program->build, "a call needed the real program");
        rtc_program_compile_really(program);
    }
}

static uintptr_t call_on_program(struct rtc_program *program, const struct redirected_call *call,
                                 const uintptr_t *args)
{
    if (program->is_served && outputs_answer(&program->outputs, call->name, args))
        return NVRTC_SUCCESS;

    catch_up(program);
    uintptr_t status = call_with(call->real, args);
    if (string_equal(call->name, "nvrtcAddNameExpression")) {
        if ((int)status == NVRTC_SUCCESS)
            string_list_add(&program->expressions, (const char *)args[1]);
    } else if (!string_after(call->name, "nvrtcGet")) {
        program->unusual = "a callback or an unknown call was used";
    }
    return status;
}

EXPORT adapter_function jitc_nvrtc_call;
uintptr_t jitc_nvrtc_call(struct redirected_library *library, const struct redirected_call *call,
                          const uintptr_t args[MAX_CALL_ARGS])
{
    if (string_equal(call->name, "nvrtcCreateProgram")) {
        uintptr_t status = call_with(call->real, args);
        if ((int)status == NVRTC_SUCCESS)
            note_created(library, args);
        return status;
    }
    if (string_equal(call->name, "nvrtcDestroyProgram")) {
        if (args[0])
            rtc_program_remove(rtc_program_find(library, *(const uintptr_t *)args[0]));
        return call_with(call->real, args);
    }

    struct rtc_program *program = rtc_program_find(library, args[0]);
    if (!program && string_after(call->symbol, "__"))
        service_report(EVENT_PASSED, NVRTC_DRIVER_NAME, "a private call of NVRTC was used");
    if (!string_equal(call->name, "nvrtcCompileProgram"))
        return program ? call_on_program(program, call, args) : call_with(call->real, args);

    const char *reason = take_options(program, (int)args[1], (const char *const *)args[2]);
    if (!reason)
        return (uintptr_t)nvrtc_compile_cached(program);
    service_report(EVENT_PASSED, NVRTC_DRIVER_NAME, reason);
    catch_up(program);
    return call_with(call->real, args);
}
