/* Decides, for each call of a run-time compiler, between a stored result and the real library. */
#include "client/dropin/core/service.h"
#include "client/dropin/rtc/arguments.h"
#include "client/dropin/rtc/compile.h"

/* Finds the function @name, or the getter whose size it gives. Returns NULL if there is none. */
static const struct rtc_function *find_function(const struct rtc_api *api, const char *name)
{
    for (const struct rtc_function *function = api->functions; function->name; function++) {
        const char *rest = string_after(name, function->name);
        bool has_size = function->role == RTC_GIVES_LOG || function->role == RTC_GIVES_CODE;
        if (rest && (!*rest || (has_size && string_equal(rest, "Size"))))
            return function;
    }
    return NULL;
}

static void note_created(const struct rtc_api *api, struct redirected_library *library,
                         const struct rtc_function *function, const struct redirected_call *call,
                         const uintptr_t *args)
{
    struct rtc_program *program = rtc_program_add(api, library, arguments_handle(function, args));
    if (program && arguments_record(program, function, call, args, false)) {
        rtc_identify(program);
        service_client();
    }
}

/* Once a call may have been deferred, all that follow are builds too, which keeps their order. */
static bool is_build(const struct rtc_program *program, const struct rtc_function *function,
                     const uintptr_t *args)
{
    const struct rtc_api *api = program->api;
    return function->role == RTC_COMPILES || program->has_built ||
           (function->role == RTC_PREPARES && !(api->only_adds && api->only_adds(args)));
}

static int call_recorded(struct rtc_program *program, bool builds, const uintptr_t *args)
{
    struct rtc_call *call = program->last;
    int status = builds ? rtc_build(program, args) : arguments_call(call, args, NULL);
    if (call->function->role == RTC_COMPILES)
        program->unusual = "the program is compiled again";
    else if (!builds && status != RTC_SUCCESS)
        program->unusual = "an input was refused";
    else if (!builds && !arguments_file_is_unchanged(call))
        program->unusual = REASON_FILE_CHANGED;
    if (!builds)
        buffer_free(&call->file);
    return status;
}

/* Returns the status of a call that the drop-in has dealt with, or -ENOENT. */
static int call_on_program(struct rtc_program *program, const struct rtc_function *function,
                           const struct redirected_call *call, const uintptr_t *args)
{
    if (!function && !strstr(call->name, "Get"))
        program->unusual = "a callback or an unknown call was used";
    if (function && !function->arguments && program->is_served)
        return outputs_answer(&program->outputs, function,
                              !string_equal(call->name, function->name), args);
    if (!function || !function->arguments || program->unusual)
        return -ENOENT;

    bool builds = is_build(program, function, args);
    return arguments_record(program, function, call, args, builds)
               ? call_recorded(program, builds, args)
               : -ENOENT;
}

/* Readies the real program for a call of @function. Only one that compiles makes new outputs. */
static void prepare_to_pass(struct rtc_program *program, const struct rtc_function *function)
{
    rtc_catch_up(program, NULL);
    if (function && (function->role == RTC_PREPARES || function->role == RTC_COMPILES))
        program->is_served = false;
}

uintptr_t rtc_dispatch(const struct rtc_api *api, struct redirected_library *library,
                       const struct redirected_call *call, const uintptr_t args[MAX_CALL_ARGS])
{
    const struct rtc_function *function = find_function(api, call->name);
    if (function && function->role == RTC_CREATES) {
        uintptr_t status = call_with(call->real, args);
        if ((int)status == RTC_SUCCESS)
            note_created(api, library, function, call, args);
        return status;
    }

    struct rtc_program *program = rtc_program_find(library, arguments_handle(function, args));
    if (program && program->api != api)
        program = NULL;
    if (function && function->role == RTC_DESTROYS) {
        rtc_program_remove(program);
        return call_with(call->real, args);
    }

    int status = program ? call_on_program(program, function, call, args) : -ENOENT;
    if (status != -ENOENT)
        return (uintptr_t)status;
    if (program)
        prepare_to_pass(program, function);
    else if (string_after(call->symbol, "__") && !*call->version)
        service_report(EVENT_PASSED, api->traits->name, "a private call was used");
    if (!function || function->role != RTC_COMPILES)
        return call_with(call->real, args);

    service_report(EVENT_PASSED, api->traits->name,
                   program ? program->unusual : "the program was made by an unknown call");
    return api->compile ? (uintptr_t)api->compile(call->real, args, NULL)
                        : call_with(call->real, args);
}
