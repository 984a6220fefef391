#include "client/ctl/summary.h"

#include "client/ctl/ctl.h"
#include "client/ctl/print.h"
#include "client/lib/events.h"
#include "proto/base/system.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <utlist.h>

struct reason {
    const char *line;
    uint64_t count;
    struct reason *next;
};

struct builds {
    const char *driver;
    uint64_t hits;
    uint64_t misses;
    uint64_t saved_us;
    struct builds *next;
};

struct summary {
    struct builds all;
    struct builds *drivers; /* those that events name */
    uint64_t passed;
    struct reason *reasons;
};

static const char *create_in(const char *directory)
{
    char *path = ctl_need(arena_printf(&ctl_arena, "%s/jitc-summary-XXXXXX", directory));
    CLEANUP(closep) int fd = mkstemp(path);
    return fd < 0 ? NULL : path;
}

const char *summary_create(void)
{
    const char *preferred = getenv("TMPDIR");
    const char *path =
        (string_is_empty(preferred) ? NULL : create_in(preferred)) ?: create_in("/tmp") ?: create_in(SCRATCH_OF_LAST_RESORT);
    if (!path)
        ctl_warn("running without a summary: cannot make a file in /tmp: %s", strerror(errno));
    return path;
}

void summary_pass_on(const char *path, const char *outer_path)
{
    CLEANUP(buffer_free) struct buffer lines = { 0 };
    CLEANUP(closep) int fd = open(outer_path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);

    /* The lines go out in one write, so that the lines of other processes do not land inside ours.
     */
    if (fd >= 0 && buffer_read_file(&lines, path, SSIZE_MAX) == 0 &&
        write(fd, buffer_string(&lines), lines.size) < 0)
        ctl_warn("cannot add to the outer summary: %s", strerror(errno));
}

static void count_reason(struct summary *summary, const char *line)
{
    struct reason *reason = summary->reasons;
    while (reason && !string_equal(reason->line, line))
        reason = reason->next;
    if (!reason) {
        reason = CTL_NEW(struct reason, 1);
        reason->line = ctl_format("%s", line);
        LL_APPEND(summary->reasons, reason);
    }
    reason->count++;
}

/* How the summary introduces the reason of an event, or NULL for an event that has none. */
static const char *outcome_of(enum build_event event)
{
    switch (event) {
    case EVENT_PASSED:
        return "passed through";
    case EVENT_DECLINED:
        return "left to the driver's compiler";
    case EVENT_UNUSED:
        return "found but not used";
    case EVENT_UNSTORED:
        return "built but not stored";
    case EVENT_UNREACHED:
        return "loaded but not reached";
    default:
        return NULL;
    }
}

static void count_build(struct builds *builds, enum build_event event, uint64_t saved_us)
{
    if (event == EVENT_HIT) {
        builds->hits++;
        builds->saved_us += saved_us;
    } else if (event == EVENT_RETRACTED && builds->hits > 0) {
        /* Both sides of a fork can take back the same hit. */
        builds->hits--;
        builds->saved_us -= MIN(saved_us, builds->saved_us);
    }
    builds->misses += event == EVENT_MISS;
}

static struct builds *builds_of(struct summary *summary, const char *driver)
{
    struct builds *builds = summary->drivers;
    while (builds && !string_equal(builds->driver, driver))
        builds = builds->next;
    if (!builds) {
        builds = CTL_NEW(struct builds, 1);
        builds->driver = ctl_format("%s", driver);
        LL_APPEND(summary->drivers, builds);
    }
    return builds;
}

static void count_line(struct summary *summary, const char *line)
{
    summary->passed += line[0] == EVENT_PASSED;
    if (outcome_of(line[0])) {
        count_reason(summary, line);
        return;
    }

    char *rest;
    uint64_t saved_us = strtoull(line + 1, &rest, 10);
    count_build(&summary->all, line[0], saved_us);
    if (rest[0] == ' ' && rest[1])
        count_build(builds_of(summary, rest + 1), line[0], saved_us);
}

static const char *show_builds(const struct builds *builds)
{
    return ctl_format("%s, %s", show_plural(builds->hits, "hit", "hits"),
                      show_plural(builds->misses, "miss", "misses"));
}

void summary_print(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        ctl_warn("no summary: %s: %s", path, strerror(errno));
        return;
    }

    struct summary summary = { 0 };
    char line[256];
    while (fscanf(file, " %255[^\n]", line) == 1)
        count_line(&summary, line);
    fclose(file);

    fprintf(stderr, "jitc: %s, %s passed through, %s saved\n", show_builds(&summary.all),
            show_count(summary.passed), show_duration(summary.all.saved_us));
    for (const struct builds *builds = summary.drivers; builds; builds = builds->next)
        fprintf(stderr, "jitc: %s: %s, %s saved\n", show_text(builds->driver), show_builds(builds),
                show_duration(builds->saved_us));
    for (const struct reason *reason = summary.reasons; reason; reason = reason->next)
        fprintf(stderr, "jitc: %s %s:%s\n", show_count(reason->count), outcome_of(reason->line[0]),
                show_text(reason->line + 1));
}
