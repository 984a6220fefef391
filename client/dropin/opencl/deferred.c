#include "client/dropin/opencl/deferred.h"

#include "client/dropin/core/service.h"
#include "client/dropin/opencl/helper.h"

/* Adds @library to @job after those that it needs. The helper loads these very files, since the
 * application may have brought its own copy of one, as conda does of libstdc++. */
static void add_library(struct libraries *loaded, struct library *library, struct helper_job *job)
{
    if (!library || !library->marked)
        return;
    library->marked = false;
    for (const Elf64_Dyn *entry = library->image.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            add_library(loaded,
                        libraries_find(loaded, image_string(&library->image, entry->d_un.d_val)),
                        job);
    job->libraries[job->library_count++] = library->path;
}

static bool add_libraries(struct libraries *loaded, const struct compiler *compiler,
                          struct helper_job *job)
{
    if (libraries_list(loaded) < 0 ||
        !(job->libraries = ARENA_NEW(&loaded->arena, const char *, loaded->all.count)))
        return false;

    for (size_t i = 0; i < loaded->all.count; i++) {
        struct library *library = &loaded->all.items[i];
        job->is_under_valgrind |= string_after(basename(library->path), "vgpreload_core") != NULL;
        if (string_equal(library->path, compiler->path)) {
            libraries_mark(loaded, library);
            add_library(loaded, library, job);
        }
    }
    return job->library_count > 0;
}

/* Whether other processes are likely to want @build soon. Processes that once wanted the same
 * program at the same time will probably want the next one too. */
static bool has_company(const struct cached_build *build)
{
    static _Atomic bool was_waited_for;
    if (jitc_lease_is_contended(build->lease))
        was_waited_for = true;
    return was_waited_for || cached_has_waited();
}

/* Gives @build its snapshot, or else gives @program its job. Returns NULL, or why it could not. */
static const char *use_helper(struct program *program, struct build *build)
{
    struct arena *arena = &build->cached.arena;
    CLEANUP(libraries_free) struct libraries loaded = { 0 };
    struct helper_job job = {
        .key = build->key,
        .source = buffer_span(&program->source),
        .options = build->options,
        .has_options = build->options,
        .objects = build->objects,
        .object_count = build->object_count,
        .devices = ARENA_NEW(arena, struct digest, build->devices.count),
        .device_count = build->devices.count,
        .environment = (const char **)environ,
        .variable_count = environ ? names_count((const char *const *)environ) : 0,
        .directory = arena_adopt(arena, get_current_dir_name() ?: strdup("")),
        .ticket.conditions = build->cached.conditions,
    };
    if (arena->failed || !add_libraries(&loaded, build->driver->compiler, &job))
        return REASON_NO_MEMORY;
    for (size_t i = 0; i < job.device_count; i++)
        job.devices[i] = driver_identify_device(build->devices.ids[i]);

    /* A library's binary is needed for the key of a link. */
    if (has_company(&build->cached) ||
        !snapshot_would_be_executable(program->handle, build->devices) ||
        !cached_make_ticket(&build->cached, &job.ticket))
        return helper_ask(&job, arena, &build->snapshot);

    const char *reason = helper_keep_job(&job);
    program->job = reason ? 0 : job.id;
    return reason;
}

static bool take_here(const struct program *program, struct build *build)
{
    if (!snapshot_take(program->handle, build->devices, &build->cached.arena, &build->snapshot))
        return false;
    if (!build->driver->traits->binary_needs_helper)
        return true;

    cl_program loaded = snapshot_load(&build->snapshot, build->context, build->devices, NULL);
    return loaded && next_layer->clReleaseProgram(loaded) == CL_SUCCESS;
}

void deferred_store(struct program *program, struct build *build)
{
    const struct driver_traits *traits = build->driver->traits;
    const char *reason = NULL;
    cached_report_built(&build->cached, NULL);
    if (traits->binary_needs_helper && build->kind != CALL_COMPILE)
        reason = use_helper(program, build);
    else if (!take_here(program, build))
        reason = REASON_NO_BINARY;

    bool has_snapshot = !reason && !program->job;
    if (has_snapshot)
        reason = cached_store(&build->cached, &snapshot_schema, &build->snapshot);
    if (reason)
        service_report(EVENT_UNSTORED, traits->compiler.name, reason);
    if (has_snapshot && !build->snapshot.is_executable) {
        cached_release(&build->cached);
        program->object = build;
    } else {
        build_free(build);
    }
}
