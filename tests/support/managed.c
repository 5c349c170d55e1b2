/* Makes a server treat the members of the role `service_admin` as a managed service treats its administrator:
 * - They may create event triggers, which they then own.
 * - They may change session_replication_role with SET, but not with set_config().
 * - An event trigger does not fire for a superuser, unless a superuser owns its function. Supabase does this. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_event_trigger.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

PG_MODULE_MAGIC;

void _PG_init(void);

static bool is_allowed(const Node *statement)
{
    const char *setting = IsA(statement, VariableSetStmt) ? ((const VariableSetStmt *)statement)->name : NULL;

    return (IsA(statement, CreateEventTrigStmt) ||
            (setting != NULL && strcmp(setting, "session_replication_role") == 0)) &&
           !superuser() && is_member_of_role(GetUserId(), get_role_oid("service_admin", true));
}

static void give_to(Oid user, const char *trigger)
{
    CommandCounterIncrement();
    Relation triggers = table_open(EventTriggerRelationId, RowExclusiveLock);
    HeapTuple row = SearchSysCacheCopy1(EVENTTRIGGERNAME, CStringGetDatum(trigger));

    ((Form_pg_event_trigger)GETSTRUCT(row))->evtowner = user;
    CatalogTupleUpdate(triggers, &row->t_self, row);
    table_close(triggers, RowExclusiveLock);
}

/* An error restores the user by itself. */
static void run_utility(PlannedStmt *planned, const char *text, bool is_read_only, ProcessUtilityContext context,
                        ParamListInfo parameters, QueryEnvironment *environment, DestReceiver *receiver,
                        QueryCompletion *completion)
{
    const bool is_raised = is_allowed(planned->utilityStmt);
    Oid user = InvalidOid;
    int security = 0;

    if (is_raised) {
        GetUserIdAndSecContext(&user, &security);
        SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
    }
    standard_ProcessUtility(planned, text, is_read_only, context, parameters, environment, receiver, completion);
    if (is_raised) {
        SetUserIdAndSecContext(user, security);
    }
    if (is_raised && IsA(planned->utilityStmt, CreateEventTrigStmt)) {
        give_to(user, ((CreateEventTrigStmt *)planned->utilityStmt)->trigname);
    }
}

static bool is_skipped(Oid function)
{
    HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    const Form_pg_proc found = (Form_pg_proc)GETSTRUCT(row);
    const bool skips =
        found->prorettype == EVENT_TRIGGEROID && superuser_arg(GetOuterUserId()) && !superuser_arg(found->proowner);

    ReleaseSysCache(row);
    return skips;
}

static Datum do_nothing(PG_FUNCTION_ARGS)
{
    PG_RETURN_VOID();
}

static void before_call(FmgrHookEventType event, FmgrInfo *call, Datum *state)
{
    if (event == FHET_START && is_skipped(call->fn_oid)) {
        call->fn_addr = do_nothing;
    }
}

void _PG_init(void)
{
    ProcessUtility_hook = run_utility;
    needs_fmgr_hook = is_skipped;
    fmgr_hook = before_call;
}
