/* Stands between the daemon and the real worker, and spoils one result as the file "fault" says.
 * A test copies it into a folder with that file and a link, "real-worker". With a file
 * "claims-trust" there, the real worker takes every source for a trusted one. */
#include "tests/support/harness.h"

#include "proto/wire/channel.h"
#include "proto/wire/socket.h"

#include <poll.h>
#include <sys/socket.h>

static char folder[PATH_MAX];

static void spoil(struct channel *daemon, struct done_message *done)
{
    CLEANUP(buffer_free) struct buffer fault = { 0 };
    const char *path = text_of("%s/fault", folder);
    if (buffer_read_file(&fault, path, KIB) < 0 || unlink(path) < 0)
        return;

    if (string_equal(fault.data, "empty-record")) {
        done->record.size = 0;
    } else if (string_equal(fault.data, "half-record")) {
        done->record.size /= 2;
    } else if (string_equal(fault.data, "other-identity")) {
        done->identity.bytes[0] ^= 1;
    } else {
        channel_queue(daemon, MESSAGE_DONE, 0, done);
        buffer_truncate(&daemon->out,
                        string_equal(fault.data, "half-frame") ? daemon->out.size / 2 : 0);
        channel_drain(daemon, NO_DEADLINE);
        _exit(0);
    }
}

static void relay(struct channel *from, struct channel *to)
{
    int r = channel_fill(from);
    if (r < 0 && r != -EAGAIN)
        _exit(0);
    for (struct frame frame; channel_next(from, &frame) > 0;) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        union message message;
        CHECK(frame_decode(&frame, &arena, &message) == 0);
        channel_trim(to);
        if (frame.type == MESSAGE_DONE)
            spoil(to, &message.done);
        if (frame.type == MESSAGE_WORK && access(text_of("%s/claims-trust", folder), F_OK) == 0)
            message.work.request.flags &= ~(uint32_t)JITC_NO_FILESYSTEM;
        channel_queue(to, frame.type, 0, &message);
        channel_drain(to, NO_DEADLINE);
    }
}

int main(UNUSED int argc, char **argv)
{
    int ends[2];
    path_folder(argv[0], folder);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    if (fork() == 0) {
        dup2(ends[1], WORKER_FD);
        execv(text_of("%s/real-worker", folder), argv);
        _exit(127);
    }
    close(ends[1]);

    struct channel daemon, worker;
    channel_init(&daemon, WORKER_FD);
    channel_init(&worker, ends[0]);
    struct pollfd both[] = { { .fd = daemon.fd, .events = POLLIN },
                             { .fd = worker.fd, .events = POLLIN } };
    while (poll(both, COUNT_OF(both), -1) > 0) {
        relay(&daemon, &worker);
        relay(&worker, &daemon);
    }
    return 1;
}
