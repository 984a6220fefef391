#include "client/dropin/exec/launcher.h"

#include "client/dropin/core/cached.h"
#include "client/dropin/exec/reasons.h"
#include "client/dropin/exec/trial.h"
#include "proto/format/file_list.h"
#include "proto/limits.h"

#include <fcntl.h>
#include <signal.h>

#define UNDELIVERED "an output cannot be written"

struct launch {
    const struct tool *tool;
    struct program program;
    struct roots roots;
    struct compiler compiler;
    struct cached_build build;
    int status; /* as launcher_run() returns it */
};

static const char *identify(struct launch *launch, const char *observer)
{
    launch->program.observer_fd = observer ? open(observer, O_RDONLY) : -1;
    if (launch->program.observer_fd < 0)
        return "jitc's drop-ins are not installed";
    return program_identify(&launch->program, &launch->compiler.identity);
}

/* The list of files covers the sources too. But with the roots left out, all the files of one name
 * would share a key, which has few variants and one lease. Returns how many there are. */
static size_t add_sources(struct launch *launch, struct hasher *key)
{
    size_t count = 0;
    struct cached_build *build = &launch->build;
    for (char *const *word = launch->program.command + 1; *word; word++) {
        if (**word == '-' || tool_matches(launch->tool->output_options, word[-1]))
            continue;
        struct file_ref file;
        file_probe(AT_FDCWD, *word, LIMIT_INCLUDE_BYTES, NULL, &file);
        if (file.kind != FILE_REGULAR)
            continue;
        hasher_update(key, &file.digest, sizeof(file.digest));
        build->name = build->name ?: basename(*word);
        count++;
    }
    return count;
}

static const char *find_under(struct launch *launch, struct hasher key, struct outcome *ret_outcome)
{
    struct digest digest = hasher_finish(&key);
    return cached_load_value(&launch->build, &digest, &outcome_schema, ret_outcome);
}

/* Gets the lease, or the outcome for this command. The first key leaves the roots out. */
static const char *find(struct launch *launch, struct tool_options options,
                        struct outcome *ret_outcome)
{
    struct cached_build *build = &launch->build;
    const struct roots *roots = &launch->roots;
    struct hasher key;
    const char *reason = cached_start_key(build, options.kinds, &key);
    if (reason)
        return reason;
    if (roots_open(launch->tool, launch->program.command, &build->arena, &launch->roots) < 0)
        return REASON_NO_MEMORY;
    hasher_add_string(&key, basename(launch->program.command[0]));
    hasher_update(&key, &roots->shape, sizeof(roots->shape));
    size_t source_count = add_sources(launch, &key);

    /* A depfile can be rewritten for other roots only if it has one source and quotes nothing. */
    bool has_fixed_depfile =
        options.writes_depfile && (source_count > 1 || roots_may_be_quoted(roots));
    if (!options.shows_paths && !has_fixed_depfile) {
        reason = find_under(launch, key, ret_outcome);
        if (reason || build->lease || outcome_adapt(ret_outcome, roots, &build->arena))
            return reason;
        cached_discard(build, "the stored result depends on its directory");
    }
    for (size_t i = 0; i < roots->count; i++)
        hasher_add_string(&key, roots->paths[i]);
    reason = find_under(launch, key, ret_outcome);
    if (reason || build->lease || outcome_adapt(ret_outcome, roots, &build->arena))
        return reason;
    return REASON_NO_MEMORY;
}

/* These compilers have no macros for the time, so only what they are seen to do counts. */
static bool clears_clock(struct watch *watch)
{
    return !watch->has_read_clock;
}

static const char *store(struct launch *launch, const struct trial *trial)
{
    struct cached_build *build = &launch->build;
    struct digest identity;
    if (trial->status != 0)
        return REASON_FAILED;
    if (trial->read.count == 0)
        return "the command compiles no file";
    if (program_identify(&launch->program, &identity) ||
        !digest_equal(&identity, &launch->compiler.identity) ||
        !roots_are_unchanged(&launch->roots))
        return "the compiler or a directory was replaced during the build";

    struct outcome outcome;
    if (schema_copy(&outcome_schema, &trial->outcome, &build->arena, &outcome) < 0)
        return REASON_NO_MEMORY;
    outcome_judge(&outcome, launch->tool, &launch->roots, &build->source, trial->read.items,
                  trial->read.count, &build->arena);

    /* Such a path may be one under a root, which the compiler has spelled in another way. */
    outcome.fits_other_roots &= !trial->has_left_roots;
    return build->arena.failed ? REASON_NO_MEMORY : cached_store(build, &outcome_schema, &outcome);
}

static const char *build_and_store(struct launch *launch)
{
    struct cached_build *build = &launch->build;
    CLEANUP(trial_free)
    struct trial trial = { &launch->program, &launch->roots, &build->watch.observer, &build->arena,
                           .status = 0 };
    buffer_add_string(&build->source.main, launch->roots.command);
    build->watch.clears_clock = clears_clock;

    cached_watch(build);
    const char *doubt = trial_run(&trial);
    const char *reason = cached_unwatch(build);
    if (doubt)
        return doubt;

    /* An output may replace an input, and may block, so it is written after the lease has ended. */
    reason = reason ?: store(launch, &trial);
    cached_release(build);
    if (!outcome_deliver(&trial.outcome))
        return UNDELIVERED;
    launch->status = trial.status;
    return reason;
}

static void serve(struct launch *launch, const char *observer)
{
    struct cached_build *build = &launch->build;
    struct tool_options options = tool_read_options(launch->tool, launch->program.command);
    struct outcome outcome = { 0 };
    build->started_us = now_us();

    const char *reason =
        options.obstacle ?: identify(launch, observer) ?: find(launch, options, &outcome);
    if (reason) {
        cached_report_built(build, reason);
    } else if (build->lease) {
        cached_report_built(build, build_and_store(launch));
    } else if (outcome_deliver(&outcome)) {
        cached_report_hit(build);
        launch->status = 0;
    } else {
        cached_report_built(build, UNDELIVERED);
    }
}

/* A descriptor of ours would take the place of a closed stream, and get its text. */
static bool has_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            return false;
    return true;
}

int launcher_run(const struct tool *tool, const char *path, char *const *command,
                 const char *observer)
{
    if (!has_standard_streams())
        return -1;

    static const char *const none[] = { NULL };
    static struct compiler_traits traits = { .variables = none, .companions = none };
    static struct launch launch;
    traits.name = tool->names[0];
    launch = (struct launch){
        .tool = tool,
        .program = { path, command, -1 },
        .compiler = { .traits = &traits, .path = path },
        .build = { .traits = &traits, .compiler = &launch.compiler },
        .status = -1,
    };

    /* A child cannot be waited for while SIGCHLD is ignored. */
    sighandler_t given_action = signal(SIGCHLD, SIG_DFL);
    serve(&launch, observer);
    signal(SIGCHLD, given_action);
    cached_free(&launch.build);
    closep(&launch.program.observer_fd);
    return launch.status;
}
