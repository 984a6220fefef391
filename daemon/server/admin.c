#include "daemon/server/admin.h"

#include "daemon/jobs/failures.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/key_state.h"

static void begin_toolchain(struct question *question)
{
    if (toolchain_await(&question->waiter))
        return;
    if (toolchain_complaint())
        question_refuse(question, JITC_ERROR_TOOLCHAIN, toolchain_complaint());
    else
        question_reply(question, toolchain_description());
}

static void begin_list(struct question *question)
{
    const struct entry_filter *filter = &question->asked.list.filter;
    if (!question_permits(question, filter->uid))
        return;
    if (filter->kinds == 1U << ENTRY_FAILURE) {
        question->answer.entries = failures_list(filter, &question->arena);
        question_reply(question, &question->answer);
    } else {
        question_ask_store(question, disk_administer);
    }
}

static int list(struct question *question)
{
    const struct list_message *asked = &question->asked.list;
    return store_list(the_store, &asked->filter, asked->detail, &question->arena,
                      &question->answer.entries);
}

static void begin_removal(struct question *question)
{
    if (question_permits(question, question->asked.purge.filter.uid))
        question_ask_store(question, disk_administer);
}

static int purge(struct question *question)
{
    const struct purge_message *asked = &question->asked.purge;
    return store_purge(the_store, &asked->filter, asked->dry_run, &question->answer.tally);
}

static int purge_memory(struct question *question)
{
    const struct purge_message *asked = &question->asked.purge;
    if (!asked->dry_run) {
        key_state_forget(asked->filter.uid, false);
        failures_purge(&asked->filter);
    }
    return 0;
}

static int verify(struct question *question)
{
    const struct purge_message *asked = &question->asked.purge;
    return store_verify(the_store, &asked->filter, asked->dry_run, &question->answer.tally);
}

const struct question_kind admin_toolchain = { MESSAGE_TOOLCHAIN, begin_toolchain, NULL, NULL };
const struct question_kind admin_list = { MESSAGE_ENTRIES, begin_list, list, NULL };
const struct question_kind admin_purge = { MESSAGE_TALLY, begin_removal, purge, purge_memory };
const struct question_kind admin_verify = { MESSAGE_TALLY, begin_removal, verify, NULL };
