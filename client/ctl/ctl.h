/* What every command of jitcctl shares. A command is a short run, so a failure ends the process
 * where it happens, and memory comes from one arena that lasts as long as the command. */
#pragma once

#include "client/lib/call.h"
#include "proto/base/array.h"

#include <argp.h>
#include <inttypes.h>

enum exit_status {
    EXIT_DONE,
    EXIT_REJECTED, /* the source does not compile */
    EXIT_USAGE,
    EXIT_SERVICE, /* the service failed, or a limit was reached */
};

struct command {
    const char *name;
    const char *summary;
    /* Returns the exit status. argv[0] is "jitcctl NAME", as argp wants it. */
    int (*run)(int argc, char **argv);
};

extern const struct command compile_command;
extern const struct command warm_command;
extern const struct command explain_command;
extern const struct command stats_command;
extern const struct command list_command;
extern const struct command inspect_command;
extern const struct command reproduce_command;
extern const struct command purge_command;
extern const struct command verify_command;
extern const struct command export_command;
extern const struct command import_command;
extern const struct command push_command;
extern const struct command targets_command;
extern const struct command doctor_command;
extern const struct command launch_command;
extern const struct command run_command;
extern const struct command env_command;
extern const struct command wait_command;
extern const struct command exec_command;

/* Whether jitcctl, when it is called by @name, stands in for a compiler. exec_compiler() then does
 * as `jitcctl exec` does, and returns the exit status. */
bool exec_knows(const char *name);
int exec_compiler(char **command);

/* Long options without a letter number their keys from here; argp keeps each parser's apart. */
#define OPTION_FIRST 256

#define CTL_CHILDREN(...) ((const struct argp_child[]){ __VA_ARGS__, { 0 } })

/* Parses the command's options, along with --help and --socket, or exits. Returns the words after
 * "--", which end in NULL; they are wrong usage unless @argp's args_doc shows a "--". */
char **ctl_parse(const struct argp *argp, int argc, char **argv, void *input);

/* The parser of --json, for a command's argp children. Its input is a bool. */
extern const struct argp json_argp;

/* These parse the value of @option, or exit. */
uint64_t ctl_parse_count(const char *option, const char *text, uint64_t max);
uint64_t ctl_parse_duration(const char *option, const char *text);
uint32_t ctl_parse_choice(const char *option, const char *text, const char *const *names);

/* Writes @text, which may have several lines, so that it cannot drive the terminal. */
void ctl_print(FILE *stream, struct span text);

/* These write a line to standard error, in which users' text cannot drive the terminal. */
PRINTF_LIKE(1) void ctl_warn(const char *format, ...);
PRINTF_LIKE(2) _Noreturn void ctl_fail(enum exit_status status, const char *format, ...);

/* The exit status for a code of the client library. */
enum exit_status ctl_status_of(int code);

/* Exits with the library's last error if @code is negative. */
void ctl_check(int code);

/* The connection to the daemon, made at first use. ctl_client() exits if there is none. */
int ctl_connect(jitc_client **ret_client);
int ctl_connect_if_running(jitc_client **ret_client);
jitc_client *ctl_client(void);

/* As client_call(), with the reply in ctl_arena, but exits on a failure. */
union message ctl_call(enum message_type type, const void *body);

extern struct arena ctl_arena;

/* Returns @pointer, or exits if it is NULL for want of memory. */
void *ctl_need(const void *pointer);
#define CTL_NEW(type, count) ((type *)ctl_need(ARENA_NEW(&ctl_arena, type, (count) + 1)))
PRINTF_LIKE(1) const char *ctl_format(const char *format, ...);

/* Appends to an ARRAY(), or exits. CTL_ITEMS() hands the finished array's memory to ctl_arena. */
#define CTL_ADD(array, ...) ((void)ctl_need(ARRAY_ADD(array, __VA_ARGS__) ? "" : NULL))
#define CTL_ITEMS(array)                                                                           \
    ((__typeof__((array)->items))ctl_need(                                                         \
        arena_adopt(&ctl_arena, (void *)(array)->items ?: malloc(1))))

/* Returns a copy of what @buffer holds, or exits if it could not be built. */
void *ctl_keep(const struct buffer *buffer);

/* Closes the connection and frees the arena. */
void ctl_finish(void);
