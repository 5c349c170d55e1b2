#include "cli/common/command.h"

#define AT(field) offsetof(Invocation, field)
#define OPTIONS_LOCAL (OPTION_CONFIG | OPTION_DATA_DIR)
#define OPTIONS_REMOTE (OPTIONS_LOCAL | OPTION_HUB)

const Option OPTIONS[] = {
    {OPTION_CONFIG, 'c', "config", "FILE", AT(config_path),
     "the configuration (default: $TRAILHUB_CONFIG, or else trailhub.yaml)"},
    {OPTION_SOURCE, 0, "source", "DSN", AT(source), "the database to read from"},
    {OPTION_HUB, 0, "hub", "HOST:PORT", AT(hub), "the hub's address, in place of a file (default: $TRAILHUB_HUB)"},
    {OPTION_DSN, 0, "dsn", "DSN", AT(dsn), "the agent's database, in place of a file (default: $TRAILHUB_DSN)"},
    {OPTION_DATA_DIR, 0, "data-dir", "DIR", AT(data_dir),
     "where certificates and trails are (default: data_dir, $TRAILHUB_DATA_DIR, or else data)"},
    {OPTION_SOURCE_NAME, 0, "source", "NAME", AT(source_name), "only this source, if there are several"},
    {OPTION_DRY_RUN, 0, "dry-run", NULL, AT(dry_run), "show what would be done, and change nothing"},
    {OPTION_RESET, 0, "reset", NULL, AT(reset), "make the slot anew, and have every spoke loaded again"},
    {OPTION_REPAIR, 0, "repair", NULL, AT(repair), "write the rows that differ"},
    {OPTION_RETRY, 0, "retry", NULL, AT(retry), "apply the open ones again, in their order"},
    {OPTION_WATCH, 0, "watch", NULL, AT(watch), "show it anew every second, until interrupted"},
    {OPTION_JSON, 0, "json", NULL, AT(json), "print JSON"},
    {OPTION_EXACT, 0, "exact", NULL, AT(exact), "read every row of a large table, and not a sample"},
    {OPTION_TIMEOUT, 0, "timeout", "SECONDS", AT(timeout),
     "give up after this long (default: never, but 5 for health and 10 for report)"},
    {OPTION_VALID, 0, "valid", "DURATION", AT(valid), "how long it lasts, as in 12h or 90d"},
    {OPTION_LOG_FORMAT, 0, "log-format", "FORMAT", AT(log_format),
     "text or json (default: $TRAILHUB_LOG_FORMAT, or else text)"},
    {OPTION_TABLE, 0, "table", "TABLE", AT(table), "only this table, or schema.*"},
    {OPTION_RANGE, 0, "from", "POSITION", AT(from), "begin with this LSN, or this sequence number"},
    {OPTION_RANGE, 0, "to", "POSITION", AT(to), "end with this one"},
    {OPTION_NULL, 0, "null", "WORD", AT(null), "the value that stands for SQL's NULL (default: NULL)"},
    {0},
};

const Command COMMANDS[] = {
    {"init", "[NAME]", 0, 1, OPTION_CONFIG | OPTION_SOURCE, FILE_UNREAD,
     "write a first file from the tables of --source",
     "Lists the tables, and suggests rules and keys in comments. NAME names the source in the file (default: hq).\n"
     "Changes nothing on the source, overwrites no file, and writes a variable in place of a password.",
     "trailhub init --source 'host=db dbname=shop user=trailhub'", command_init},
    {"check", "[SOURCE...]", 0, SIZE_MAX, OPTION_CONFIG | OPTION_JSON | OPTION_EXACT, FILE_NEEDED,
     "say how each table will fare, and what must be mended first",
     "Shows each table's row identity, logged columns and rows for each spoke, and checks settings, grants, declared\n"
     "keys and the targets' tables. Changes nothing. Exits with 0 if there are only warnings.",
     "trailhub check --exact hq", command_check},
    {"prepare", "[SOURCE...]", 0, SIZE_MAX, OPTION_CONFIG | OPTION_DRY_RUN | OPTION_RESET, FILE_NEEDED,
     "set the sources up: replica identity, publication, slot",
     "Checks first, as `check` does, and changes nothing if there is an error. Safe to repeat. From then on the\n"
     "slot holds WAL until a capture reads it, or `unprepare` drops it.",
     "trailhub prepare --dry-run", command_prepare},
    {"unprepare", "[TABLE...]", 0, SIZE_MAX, OPTION_CONFIG | OPTION_SOURCE_NAME | OPTION_DRY_RUN, FILE_NEEDED,
     "undo `prepare`, for some tables or altogether",
     "Unpublishes the tables, and restores their earlier replica identity. Without tables it also drops the slot,\n"
     "the publication and trailhub's records, for which capture must be stopped. The spokes keep their rows.\n"
     "Safe to repeat.",
     "trailhub unprepare --source hq public.invoice", command_unprepare},
    {"run", "", 0, 0, OPTIONS_LOCAL | OPTION_LOG_FORMAT, FILE_NEEDED,
     "run the hub, every capture and every spoke in one process",
     "Makes the certificates that are missing. Stays in the foreground, logs to stderr, and stops on SIGTERM.",
     "trailhub run -c shop.yaml", command_run},
    {"wait", "[SPOKE...]", 0, SIZE_MAX, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED,
     "wait until spokes have all that is committed now",
     "Loads count too. Exits with 1 at the timeout, or at once if one of the spokes or a capture has stopped\n"
     "and stops again when asked to retry. Keeps trying while the hub or an agent is not there yet.",
     "trailhub wait --timeout 60 eu us", command_wait},
    {"status", "", 0, 0, OPTIONS_REMOTE | OPTION_JSON | OPTION_WATCH, FILE_NEEDED,
     "show each role's state, position and lag",
     "Exits with 1 if a role is stopped or offline, or a table cannot be replicated.", "trailhub status --json",
     command_status},
    {"stats", "[SPOKE...]", 0, SIZE_MAX, OPTIONS_REMOTE | OPTION_JSON, FILE_NEEDED,
     "count the changes for each spoke and table",
     "Counts inserts, updates, deletes, moves in and out, and rows for no spoke, since the hub started. Discards\n"
     "are each spoke's own total, which outlasts restarts.",
     "trailhub stats eu", command_stats},
    {"report", "NAME", 1, 2, OPTIONS_REMOTE | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "show a role's recent events and errors",
     "NAME is hub, a source or a spoke; or capture NAME or spoke NAME. Shows up to 100 lines of its log since it\n"
     "started, wherever it runs, and the hub's lines about it. For an agent that is offline there are only those.",
     "trailhub report eu", command_report},
    {"explain", "TABLE [COLUMN=VALUE...]", 1, SIZE_MAX, OPTION_CONFIG | OPTION_SOURCE_NAME | OPTION_NULL | OPTION_JSON,
     FILE_NEEDED, "say which spokes get a row, and why",
     "Judges the row by the file as it is now. Give the columns that the rule reads; or give the key, and the\n"
     "others are read from the source. Needs the source's DSN and no hub, and changes nothing.",
     "trailhub explain public.customer country=France", command_explain},
    {"trail list", "", 0, 0, OPTIONS_LOCAL | OPTION_SOURCE_NAME | OPTION_JSON, FILE_OPTIONAL,
     "show the trails on this host",
     "Gives the segments, the size and the first and last position of each. Reads only files, whether or not the\n"
     "roles run. Exits with 1 if it meets damage; `trail dump` reads every block.",
     "trailhub trail list", command_trail_list},
    {"trail dump", "TRAIL", 1, 2, OPTIONS_LOCAL | OPTION_SOURCE_NAME | OPTION_TABLE | OPTION_RANGE | OPTION_JSON,
     FILE_OPTIONAL, "print the changes in a trail",
     "TRAIL is capture NAME, inbound NAME or spoke NAME, just NAME, or the path of a directory or a segment. Reads\n"
     "only files. --json prints an object a line, with whole values. Exits with 1 if it meets damage, and reads on.",
     "trailhub trail dump eu --table public.invoice --from 0/16B3748", command_trail_dump},
    {"health", "", 0, 0, OPTION_TIMEOUT, FILE_UNREAD, "ask whether a daemon on this host is alive",
     "Exits with 0 if the daemon that has the same $TRAILHUB_HEALTH_SOCKET answers, even while the hub or a\n"
     "database is away. For how replication fares, see `status`.",
     "trailhub health", command_health},
    {"reload", "", 0, 0, OPTIONS_REMOTE | OPTION_DRY_RUN | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "have the running hub take up its changed file",
     "Spokes, tables, rules and vars may change; only the rows that arrive and leave are sent, and --dry-run counts\n"
     "them. A file that does not fit its sources is refused whole. SIGHUP to the hub reloads too.",
     "trailhub reload --dry-run", command_reload},
    {"verify", "[SPOKE...]", 0, SIZE_MAX, OPTIONS_REMOTE | OPTION_REPAIR | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "compare spokes with the source",
     "Counts missing, extra and changed rows at one source position, while writes go on. Exits with 1 if a spoke\n"
     "differs or cannot be compared. --repair also restarts a spoke that has stopped on a row that differs.",
     "trailhub verify --repair eu", command_verify},
    {"resync", "SPOKE [TABLE...]", 1, SIZE_MAX, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED,
     "load a spoke's tables afresh",
     "Loads the tables named, or all, and waits as `wait` does. Readers see the old rows until the new ones\n"
     "are in. A spoke that had stopped on one of those tables goes on.",
     "trailhub resync eu public.invoice", command_resync},
    {"pause", "NAME", 1, 2, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED, "halt a spoke or a capture until `resume`",
     "NAME is a source or a spoke; or capture NAME or spoke NAME. Returns once it has stopped writing, or at once\n"
     "if it is offline. Lasts across restarts. While a capture is paused, its source's slot holds WAL.",
     "trailhub pause eu", command_pause},
    {"resume", "NAME", 1, 2, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED, "end a `pause`",
     "The agent goes on from where it was. `wait` returns once it has caught up.", "trailhub resume eu",
     command_resume},
    {"skip", "SPOKE", 1, 1, OPTIONS_REMOTE | OPTION_SOURCE_NAME | OPTION_TIMEOUT, FILE_NEEDED,
     "pass over the transaction that a spoke has stopped on",
     "Keeps each of its changes as a discard, and then waits as `wait` does. Its tables count as diverged until a\n"
     "`verify` passes.",
     "trailhub skip eu", command_skip},
    {"discards", "SPOKE [ID...]", 1, SIZE_MAX,
     OPTIONS_REMOTE | OPTION_SOURCE_NAME | OPTION_RETRY | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "list or retry the changes that a spoke has passed over",
     "Lists the first 1,000 that no `verify` or load has settled, with their causes. --retry exits with 1 if one is\n"
     "refused again, or a later change has overtaken it.",
     "trailhub discards --retry eu", command_discards},
    {"retire", "SPOKE", 1, 1, OPTIONS_REMOTE, FILE_NEEDED, "shut a spoke out for good, and free its trail",
     "Take it out of the file and reload first. Revokes its certificates, and removes its key from this host.\n"
     "Its database keeps its rows.",
     "trailhub retire eu", command_retire},
    {"certs init", "", 0, 0, OPTIONS_LOCAL | OPTION_VALID, FILE_NEEDED,
     "make a CA, and a certificate for each node that lacks one",
     "They go into certs/ under data_dir, and last five years. A node on another host enrols with a token, or gets\n"
     "a copy of its own directory, and no other.",
     "trailhub certs init", command_certs_init},
    {"certs issue", "NODE", 1, 2, OPTIONS_LOCAL | OPTION_VALID, FILE_OPTIONAL,
     "make a key and a certificate for one node",
     "NODE is hub, operator, capture NAME or spoke NAME. Replaces one that is revoked or has expired.",
     "trailhub certs issue spoke eu --valid 90d", command_certs_issue},
    {"certs token", "NODE", 1, 2, OPTIONS_LOCAL | OPTION_VALID, FILE_NEEDED, "print a token with which a node enrols",
     "Run it on the hub's host, which needs the CA's key. The token works once, for a day, and only with this hub.\n"
     "It takes the place of the node's earlier one. Keep it secret until it is used.",
     "trailhub certs token spoke eu --valid 2h", command_certs_token},
    {"certs list", "", 0, 0, OPTIONS_LOCAL | OPTION_JSON, FILE_OPTIONAL,
     "show the certificates and tokens that this host knows of", "Each is valid, expiring, expired or revoked.",
     "trailhub certs list", command_certs_list},
    {"certs renew", "[NODE]", 0, 2, OPTIONS_LOCAL | OPTION_VALID, FILE_OPTIONAL,
     "extend certificates whose keys are on this host",
     "Renews that node's certificate, or all, with the same key and lifetime. Running roles take them up. Copy a\n"
     "remote node's tls.crt to its site. A hub that has the CA's key renews its own and those of connected nodes\n"
     "by itself.",
     "trailhub certs renew spoke eu", command_certs_renew},
    {"certs revoke", "NODE", 1, 2, OPTIONS_REMOTE, FILE_NEEDED, "end a node's certificates, and its link",
     "The hub refuses all that were issued to it so far, and its token. Its trail is kept, so with a new certificate\n"
     "it goes on from where it was.",
     "trailhub certs revoke spoke eu", command_certs_revoke},
    {"enrol", "[TOKEN]", 0, 1, OPTIONS_REMOTE, FILE_OPTIONAL, "get this site a certificate from the hub",
     "The token comes from `certs token`, as the argument or in $TRAILHUB_TOKEN. The key is made here, and never\n"
     "leaves. --hub overrides the address in the token.",
     "trailhub enrol trailhub1.ChRodWIu...", command_enrol},
    {"hub", "", 0, 0, OPTIONS_LOCAL | OPTION_LOG_FORMAT, FILE_NEEDED, "run the hub alone",
     "Routes each source's changes to the spokes. Needs the certificates from `certs init`, and no DSN.",
     "trailhub hub -c /etc/trailhub/trailhub.yaml", command_hub},
    {"capture", "NAME", 1, 1, OPTIONS_REMOTE | OPTION_DSN | OPTION_LOG_FORMAT, FILE_NEEDED, "run one source's capture",
     "Reads the source into a local trail, and ships that to the hub. Needs only the hub's address, its own\n"
     "certificate and its own DSN.",
     "trailhub capture hq", command_capture},
    {"spoke", "NAME", 1, 1, OPTIONS_REMOTE | OPTION_DSN | OPTION_LOG_FORMAT, FILE_NEEDED, "run one spoke",
     "Applies its trail from the hub to its database. Needs only the hub's address, its own certificate and\n"
     "its own DSN.",
     "trailhub spoke eu --hub hub.example.com:7809 --dsn dbname=shop", command_spoke},
    {0},
};
