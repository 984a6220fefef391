#include "client/dropin/exec/trial.h"

#include "client/dropin/core/ignored.h"
#include "client/dropin/exec/reasons.h"
#include "client/dropin/exec/report.h"
#include "proto/format/file_list.h"
#include "proto/limits.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define TOO_LARGE "an output is too large"

void trial_free(struct trial *trial)
{
    array_free(&trial->read);
    array_free(&trial->files);
}

/* The compiler would get another file from such a path than this process does. */
static bool is_standard_input(const struct file_ref *file)
{
    struct file_ref input = *file;
    input.path = "/proc/self/fd/0";
    return file->kind == FILE_REGULAR && file_stamp_matches(AT_FDCWD, &input);
}

static const char *take_path(struct trial *trial, enum access_kind kind, const char *path)
{
    if (kind != ACCESS_LOOK && kind != ACCESS_READ)
        return REASON_UNWATCHABLE;
    for (size_t i = 0; i < trial->files.count; i++)
        if (string_equal(trial->files.items[i].path, path))
            return "the compiler reads its own output";

    /* A pipe can be read only once, so the run has to end before the compiler opens one. */
    struct file_ref file;
    file_stat(AT_FDCWD, path, &file);
    if (is_standard_input(&file))
        return REASON_STDIN;
    if (file.kind == FILE_UNREADABLE || path_is_ignored(path))
        return "an input is not a regular file";

    const char *alias = roots_alias(trial->roots, path, trial->arena);
    if (!alias ||
        (kind == ACCESS_READ && file.kind == FILE_REGULAR && !ARRAY_ADD(&trial->read, path)))
        return REASON_NO_MEMORY;
    trial->has_left_roots |= alias == path && *path == '/';
    trial->observer->on_path(trial->observer, kind, alias);
    return NULL;
}

static const char *take_report(struct trial *trial, const struct report *report, const char *data)
{
    switch (report->kind) {
    case REPORT_PATH:
        return take_path(trial, report->access, data);
    case REPORT_VARIABLE:
        trial->observer->on_variable(trial->observer, data);
        return NULL;
    case REPORT_CLOCK:
        trial->observer->on_clock(trial->observer);
        return NULL;
    case REPORT_OUTPUT:
        return ARRAY_ADD(&trial->files, (struct output_file){ .path = data }) ? NULL
                                                                              : REASON_NO_MEMORY;
    case REPORT_CONTENTS:
        if (trial->filled_count == trial->files.count)
            return REASON_UNWATCHABLE;
        trial->files.items[trial->filled_count++].contents = span_of(data, report->size);
        return NULL;
    case REPORT_END:
        trial->has_ended = true;
        return NULL;
    default:
        return REASON_UNWATCHABLE;
    }
}

/* Takes reports until the compiler ends, or until one gives a reason to stop it. */
static const char *follow(struct trial *trial, int channel)
{
    for (struct report report; report_receive(channel, &report, sizeof(report));) {
        if (report.size > LIMIT_RECORD_BYTES)
            return TOO_LARGE;
        char *data = ARENA_NEW(trial->arena, char, report.size + 1);
        if (!data)
            return REASON_NO_MEMORY;
        if (!report_receive(channel, data, report.size))
            return NULL;
        const char *reason = take_report(trial, &report, data);
        if (reason)
            return reason;
        send(channel, "", 1, MSG_NOSIGNAL);
    }
    return NULL;
}

static bool read_stream(int fd, struct arena *arena, struct span *ret_text)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    if (lseek(fd, 0, SEEK_SET) < 0 || buffer_read_fd(&text, fd, LIMIT_RECORD_BYTES) < 0)
        return false;
    *ret_text = span_of(arena_copy(arena, buffer_string(&text), text.size), text.size);
    return ret_text->data;
}

static const char *start_and_follow(struct trial *trial, const int streams[3])
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return REASON_UNWATCHABLE;
    CLEANUP(closep) int channel = ends[0];
    fcntl(channel, F_SETFD, FD_CLOEXEC);

    char variable[64];
    snprintf(variable, sizeof(variable), OBSERVER_VARIABLE "=%d", ends[1]);
    pid_t process = program_start(trial->program, variable, streams);
    close(ends[1]);
    if (process < 0)
        return REASON_UNWATCHABLE;

    const char *reason = follow(trial, channel);
    if (reason)
        kill(process, SIGKILL);
    trial->status = program_wait(process);
    if (!reason && (trial->status < 0 || (WIFEXITED(trial->status) && !trial->has_ended)))
        return REASON_UNWATCHABLE;
    return reason;
}

const char *trial_run(struct trial *trial)
{
    /* Standard input holds one byte, so that its position shows whether it was read. */
    CLEANUP(closep) int input = memfd_create("stdin", MFD_CLOEXEC);
    CLEANUP(closep) int output = memfd_create("stdout", MFD_CLOEXEC);
    CLEANUP(closep) int errors = memfd_create("stderr", MFD_CLOEXEC);
    if (input < 0 || output < 0 || errors < 0 || ftruncate(input, 1) < 0)
        return REASON_UNWATCHABLE;

    const char *reason = start_and_follow(trial, (int[]){ input, output, errors });
    if (reason)
        return reason;
    if (lseek(input, 0, SEEK_CUR) != 0)
        return REASON_STDIN;

    struct outcome *outcome = &trial->outcome;
    outcome->files = trial->files.items;
    outcome->file_count = trial->has_ended ? trial->filled_count : 0;
    return read_stream(output, trial->arena, &outcome->standard_output) &&
                   read_stream(errors, trial->arena, &outcome->standard_error)
               ? NULL
               : TOO_LARGE;
}
