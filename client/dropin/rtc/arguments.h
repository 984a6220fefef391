/* What is done with a call's arguments, by the letters of api.h. */
#pragma once

#include "client/dropin/rtc/program.h"

/* The place among @function's arguments of the first with @letter, or -1. */
int argument_index(const struct rtc_function *function, char letter);

/* The handle that a call of @function is about, or 0. Calls of unknown functions start with it. */
uintptr_t arguments_handle(const struct rtc_function *function, const uintptr_t *args);

/* Adds a call to @program, and its arguments to the program's inputs. Returns NULL, with
 * @program->unusual set, if it cannot. */
struct rtc_call *arguments_record(struct rtc_program *program, const struct rtc_function *function,
                                  const struct redirected_call *call, const uintptr_t *args,
                                  bool is_build);

/* The options of @program's last call, which has some, up to a NULL. */
const char *const *arguments_options(const struct rtc_program *program);

/* Whether the file that @call reads, if any, still has the contents that were recorded. */
bool arguments_file_is_unchanged(const struct rtc_call *call);

/* Adds the text that @program's calls gave to the preprocessor. */
void arguments_add_texts(const struct rtc_program *program, struct source *source);

/* Makes @call really, with @args, and returns its status. @watch may be NULL. */
int arguments_call(const struct rtc_call *call, const uintptr_t *args, struct watch *watch);

/* The same with the recorded arguments, on the real program at @handle. */
int arguments_replay(const struct rtc_call *call, uintptr_t *handle);
