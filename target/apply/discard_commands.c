#include "target/apply/discard_commands.h"

#include "net/replies.h"
#include "target/apply/discard_list.h"

enum {
    MAX_COMMANDS = 64
};

void discard_commands_init(DiscardCommands *commands)
{
    *commands = (DiscardCommands){.skips = mailbox_new(MAX_COMMANDS, message_free),
                                  .retries = mailbox_new(MAX_COMMANDS, message_free),
                                  .lists = g_ptr_array_new_with_free_func((GDestroyNotify)discard_list_free)};
}

void discard_commands_clear(DiscardCommands *commands)
{
    mailbox_free(commands->skips);
    mailbox_free(commands->retries);
    g_ptr_array_unref(commands->lists);
}

static void start_list(GPtrArray *lists, TargetOptions *options, Connection *conn, const Pb__AgentRequest *request)
{
    for (guint i = lists->len; i-- > 0;) {
        if (discard_list_has_ended(lists->pdata[i])) {
            g_ptr_array_remove_index(lists, i);
        }
    }
    g_ptr_array_add(lists, discard_list_start(options, conn, request));
}

static void pass_to_thread(Mailbox *mailbox, const Runner *runner, Connection *conn, Pb__AgentRequest **request)
{
    g_autoptr(GError) failure = NULL;

    if (mailbox_try_put(mailbox, *request)) {
        *request = NULL;
    } else {
        error_set(&failure, ERROR_PROBLEM, "too many commands are waiting for %s; try again later", runner_who(runner));
        reply_send_last(conn, *request, (Pb__Reply)PB__REPLY__INIT, failure);
    }
}

bool discard_commands_take(DiscardCommands *commands, TargetOptions *options, Runner *runner, Connection *conn,
                           Pb__Frame *frame, GError **error)
{
    switch (frame->agent_request->subject) {
    case PB__AGENT_REQUEST__SUBJECT__DISCARDS:
        start_list(commands->lists, options, conn, frame->agent_request);
        return true;
    case PB__AGENT_REQUEST__SUBJECT__RETRY:
        pass_to_thread(commands->retries, runner, conn, &frame->agent_request);
        latch_wake(runner_latch(runner));
        return true;
    case PB__AGENT_REQUEST__SUBJECT__SKIP:
        pass_to_thread(commands->skips, runner, conn, &frame->agent_request);
        runner_restart(runner);
        return true;
    default:
        return connection_unexpected(frame, error);
    }
}

void discard_commands_forget(DiscardCommands *commands)
{
    mailbox_clear(commands->skips);
    mailbox_clear(commands->retries);
}

void discard_commands_answer_skips(DiscardCommands *commands, Runner *runner, bool (*skip)(void *context),
                                   void *context)
{
    g_autoptr(Connection) conn = runner_connection(runner);

    for (Pb__AgentRequest *request = NULL; conn != NULL && (request = mailbox_take(commands->skips)) != NULL;
         message_free(request)) {
        g_autoptr(Pb__Report) report = runner_report(runner);
        g_autoptr(GError) failure = NULL;
        Pb__Reply reply = PB__REPLY__INIT;

        if (report->state == PB__STATE__STOPPED && skip(context)) {
            reply.skipped = report->error;
            log_info(runner_who(runner), "skips the transaction that it stopped on, as the operator asks");
        } else {
            error_set(&failure, ERROR_PROBLEM, "%s has not stopped on a change, so there is no transaction to skip",
                      runner_who(runner));
            error_hint(&failure, "`trailhub status` gives the cause and how to fix it");
        }
        reply_send_last(conn, request, reply, failure);
    }
}
