#include "client/ctl/summary.h"

#include "client/ctl/ctl.h"
#include "client/ctl/print.h"
#include "client/observe/settings.h"

#include <utlist.h>

struct reason {
    const char *line;
    uint64_t count;
    struct reason *next;
};

struct summary {
    uint64_t hits;
    uint64_t misses;
    uint64_t passed;
    uint64_t saved_us;
    struct reason *reasons;
};

const char *summary_create(void)
{
    const char *directory = string_is_empty(getenv("TMPDIR")) ? "/tmp" : getenv("TMPDIR");
    char *path = ctl_need(arena_printf(&ctl_arena, "%s/jitc-summary-XXXXXX", directory));
    CLEANUP(closep) int fd = mkstemp(path);
    if (fd < 0)
        ctl_fail(EXIT_SERVICE, "cannot make a file in %s: %s", directory, strerror(errno));
    return path;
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

static void count_line(struct summary *summary, const char *line)
{
    switch (line[0]) {
    case EVENT_HIT:
        summary->hits++;
        summary->saved_us += strtoull(line + 1, NULL, 10);
        break;
    case EVENT_MISS:
        summary->misses++;
        break;
    case EVENT_PASSED:
        summary->passed++;
        count_reason(summary, line);
        break;
    case EVENT_DECLINED:
        count_reason(summary, line);
        break;
    }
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

    fprintf(stderr, "jitc: %s, %s, %s passed through, %s saved\n",
            show_plural(summary.hits, "hit", "hits"), show_plural(summary.misses, "miss", "misses"),
            show_count(summary.passed), show_duration(summary.saved_us));
    for (const struct reason *reason = summary.reasons; reason; reason = reason->next)
        fprintf(stderr, "jitc: %s %s:%s\n", show_count(reason->count),
                reason->line[0] == EVENT_PASSED ? "passed through"
                                                : "left to the driver's compiler",
                show_text(reason->line + 1));
}
