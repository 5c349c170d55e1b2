#include "cli/common/command.h"

#define AT(field) offsetof(Invocation, field)
#define OPTIONS_LOCAL (OPTION_CONFIG | OPTION_DATA_DIR)
#define OPTIONS_REMOTE (OPTIONS_LOCAL | OPTION_HUB)

const Option OPTIONS[] = {
    {OPTION_CONFIG, 'c', "config", "FILE", AT(config_path),
     "the configuration file (default: $TRAILHUB_CONFIG, then trailhub.yaml)"},
    {OPTION_SOURCE, 0, "source", "DSN", AT(source), "the database to read from"},
    {OPTION_HUB, 0, "hub", "HOST:PORT", AT(hub),
     "the hub's address; except for ingest, instead of -c (default: $TRAILHUB_HUB)"},
    {OPTION_DSN, 0, "dsn", "DSN", AT(dsn), "the agent's database, with --hub (default: $TRAILHUB_DSN)"},
    {OPTION_DATA_DIR, 0, "data-dir", "DIR", AT(data_dir),
     "the directory of certificates and trails (default: data_dir, $TRAILHUB_DATA_DIR, then data)"},
    {OPTION_SOURCE_NAME, 0, "source", "NAME", AT(source_name), "only this source, if there are several"},
    {OPTION_DRY_RUN, 0, "dry-run", NULL, AT(dry_run), "show what would be done, and change nothing"},
    {OPTION_RESET, 0, "reset", NULL, AT(reset), "create a new slot; every table is then copied again to every spoke"},
    {OPTION_REPAIR, 0, "repair", NULL, AT(repair), "fix the rows that differ"},
    {OPTION_RETRY, 0, "retry", NULL, AT(retry), "apply the open discards again, in order"},
    {OPTION_WATCH, 0, "watch", NULL, AT(watch), "refresh every second, until interrupted"},
    {OPTION_JSON, 0, "json", NULL, AT(json), "print JSON"},
    {OPTION_EXACT, 0, "exact", NULL, AT(exact), "count every row of a large table, instead of a sample"},
    {OPTION_ROUND_TRIP, 0, "round-trip", NULL, AT(round_trip),
     "prove each type in a scratch table on SQLite and ODBC targets"},
    {OPTION_TIMEOUT, 0, "timeout", "SECONDS", AT(timeout),
     "fail after this time (default: no limit; 5 for health, 10 for report)"},
    {OPTION_VALID, 0, "valid", "DURATION", AT(valid), "how long it is valid, such as 12h or 90d"},
    {OPTION_LOG_FORMAT, 0, "log-format", "FORMAT", AT(log_format),
     "text or json (default: $TRAILHUB_LOG_FORMAT, then text)"},
    {OPTION_TABLE, 0, "table", "TABLE", AT(table), "only this table, or schema.*"},
    {OPTION_RANGE, 0, "from", "POSITION", AT(from), "start at this LSN or sequence number"},
    {OPTION_RANGE, 0, "to", "POSITION", AT(to), "end at this LSN or sequence number"},
    {OPTION_NULL, 0, "null", "WORD", AT(null), "the word that means NULL in a value (default: NULL)"},
    {0},
};

const Command COMMANDS[] = {
    {"init", "[NAME]", 0, 1, OPTION_CONFIG | OPTION_SOURCE, FILE_UNREAD,
     "write a first configuration from the tables of --source",
     "Lists the tables, and suggests rules and keys in comments. NAME is the source's name (default: hq). Changes\n"
     "nothing on the source, and overwrites no file. A password is replaced by a variable.",
     "trailhub init --source 'host=db dbname=shop user=trailhub'", .run = command_init, .heading = "Set up"},
    {"import", "FILE...", 1, SIZE_MAX, 0, FILE_UNREAD, "print a configuration made from GoldenGate's parameter files",
     "Reads the files of Extracts, pumps and Replicats. Each Replicat becomes a spoke. Lists every statement that it\n"
     "drops on stderr, and prints no password. Exits with 1 if it had to leave a table out.",
     "trailhub import dirprm/*.prm > trailhub.yaml", .run = command_import},
    {"check", "[SOURCE...]", 0, SIZE_MAX, OPTION_CONFIG | OPTION_JSON | OPTION_EXACT | OPTION_ROUND_TRIP, FILE_NEEDED,
     "check the configuration against the sources and targets",
     "Shows each table's row identity, logged columns and rows for each spoke. Checks server settings, grants,\n"
     "keys and target tables. Changes nothing. Exits with 0 if there are only warnings.",
     "trailhub check --exact hq", .run = command_check},
    {"prepare", "[SOURCE...]", 0, SIZE_MAX, OPTION_CONFIG | OPTION_DRY_RUN | OPTION_RESET, FILE_NEEDED,
     "set up the sources: replica identity, publication and slot",
     "Runs `check` first, and changes nothing if it finds an error. It is safe to run again. The new slot holds\n"
     "WAL until a capture reads it, or `unprepare` drops it.",
     "trailhub prepare --dry-run", .run = command_prepare},
    {"unprepare", "[TABLE...]", 0, SIZE_MAX, OPTION_CONFIG | OPTION_SOURCE_NAME | OPTION_DRY_RUN, FILE_NEEDED,
     "undo `prepare`, for some tables or for all",
     "Removes the tables from the publication, and restores their replica identity. Without TABLE, it also drops\n"
     "the slot, the publication and trailhub's records; stop the capture first. The spokes keep their rows. It is\n"
     "safe to run again.",
     "trailhub unprepare --source hq public.invoice", .run = command_unprepare},
    {"run", "", 0, 0, OPTIONS_LOCAL | OPTION_LOG_FORMAT, FILE_NEEDED, "run the hub and all its agents in one process",
     "The agents are the captures, the spokes, and an ingest for each feed. Creates any missing certificates. Runs\n"
     "in the foreground, logs to stderr, and stops on SIGTERM.",
     "trailhub run -c shop.yaml", .run = command_run, .heading = "Run"},
    {"hub", "", 0, 0, OPTIONS_LOCAL | OPTION_LOG_FORMAT, FILE_NEEDED, "run only the hub",
     "Routes each source's changes to the spokes. Needs the certificates from `certs init`, but no DSN.",
     "trailhub hub -c /etc/trailhub/trailhub.yaml", .run = command_hub},
    {"capture", "NAME", 1, 1, OPTIONS_REMOTE | OPTION_DSN | OPTION_LOG_FORMAT, FILE_NEEDED,
     "run the capture of one source",
     "Reads the source's changes into a local trail, and sends them to the hub. Needs only the hub's address, its\n"
     "own certificate and its own DSN.",
     "trailhub capture hq", .run = command_capture},
    {"spoke", "NAME", 1, 1, OPTIONS_REMOTE | OPTION_DSN | OPTION_LOG_FORMAT, FILE_NEEDED, "run one spoke",
     "Receives its changes from the hub, and applies them to its target database. Needs only the hub's address,\n"
     "its own certificate and its own DSN.",
     "trailhub spoke eu --hub hub.example.com:7809 --dsn dbname=shop", .run = command_spoke},
    {"ingest", "NAME", 1, 1, OPTIONS_REMOTE | OPTION_LOG_FORMAT, FILE_ALWAYS,
     "apply one source's Oracle feed to its copy",
     "Needs a configuration with the source's dsn and feed. It takes the tables from the hub. If it cannot reach\n"
     "one, it uses the tables in its own configuration, so it can do a plain migration alone.",
     "trailhub ingest erp", .run = command_ingest},
    {"status", "[SPOKE]", 0, 1, OPTIONS_REMOTE | OPTION_JSON | OPTION_WATCH, FILE_NEEDED,
     "show the state, position and lag of each role",
     "Exits with 1 if a role is stopped or offline, or if a table cannot be replicated. At a site, it uses the\n"
     "spoke's certificate, and shows only that spoke.",
     "trailhub status --json", .run = command_status, .heading = "Monitor"},
    {"wait", "[SPOKE...]", 0, SIZE_MAX, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED,
     "wait until the spokes have everything that is committed now",
     "Also waits for all that each feed holds now, for tables that are being copied, and for a hub or agent that\n"
     "has not started yet. Exits with 1 at the timeout. A stopped agent is asked to retry; if it stops again,\n"
     "`wait` exits with 1. With the name of a source that has a feed, it waits only for that source's copy.",
     "trailhub wait --timeout 60 eu us", .run = command_wait},
    {"stats", "[SPOKE...]", 0, SIZE_MAX, OPTIONS_REMOTE | OPTION_JSON, FILE_NEEDED,
     "count the changes for each spoke and table",
     "Counts inserts, updates, deletes, moves and rows that go to no spoke, since the hub started. The discards\n"
     "are counted by each spoke, and are not reset by a restart.",
     "trailhub stats eu", .run = command_stats},
    {"report", "NAME", 1, 2, OPTIONS_REMOTE | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "show the recent events and errors of a role",
     "NAME is hub, or an agent as for `pause`. Shows up to 100 lines of its log, from any host, and the hub's\n"
     "lines about it. If it is offline, only the hub's lines are shown.",
     "trailhub report eu", .run = command_report, .default_timeout_seconds = 10},
    {"health", "", 0, 0, OPTION_TIMEOUT, FILE_UNREAD, "check that a trailhub process on this host is alive",
     "Exits with 0 if the process with the same $TRAILHUB_HEALTH_SOCKET answers, even if it cannot reach the hub\n"
     "or a database. For the state of replication, use `status`.",
     "trailhub health", .run = command_health, .default_timeout_seconds = 5},
    {"reload", "", 0, 0, OPTIONS_REMOTE | OPTION_DRY_RUN | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "make the running hub read its configuration again",
     "You can change sources, spokes, tables, rules and vars. Only rows that arrive at or leave a spoke are sent,\n"
     "and --dry-run counts them. Prepare a new source first. Removing a source drops its slot. If the configuration\n"
     "has an error, none of it is used. SIGHUP to the hub also reloads.",
     "trailhub reload --dry-run", .run = command_reload, .heading = "Change and repair"},
    {"pause", "NAME", 1, 2, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED, "pause an agent until `resume`",
     "NAME is a spoke or a source. A source means its ingest if it has a feed, and otherwise its capture. You can\n"
     "also write spoke NAME, capture NAME or ingest NAME. Returns when the agent has stopped writing, or at once\n"
     "if it is offline. It stays paused after a restart. While a capture is paused, its slot holds WAL on the\n"
     "source.",
     "trailhub pause eu", .run = command_pause},
    {"resume", "NAME", 1, 2, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED, "let a paused agent continue",
     "The agent continues where it stopped. Use `wait` to wait until it has caught up.", "trailhub resume eu",
     .run = command_resume},
    {"verify", "[SPOKE...] [TABLE...]", 0, SIZE_MAX, OPTIONS_REMOTE | OPTION_REPAIR | OPTION_JSON | OPTION_TIMEOUT,
     FILE_NEEDED, "compare the spokes with the source",
     "Counts missing, extra and changed rows. Applications can keep writing. Exits with 1 if a spoke differs or\n"
     "cannot be compared. --repair also restarts a spoke that stopped because of a row that differs.",
     "trailhub verify --repair eu public.invoice", .run = command_verify},
    {"resync", "SPOKE [TABLE...]", 1, SIZE_MAX, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED,
     "copy a spoke's tables again",
     "Copies the named tables, or all, and then waits like `wait`. Readers see the old rows until the copy is\n"
     "complete. A spoke that stopped on one of these tables continues.",
     "trailhub resync eu public.invoice", .run = command_resync},
    {"seed create", "SPOKE FILE", 2, 2, OPTIONS_REMOTE | OPTION_TIMEOUT, FILE_NEEDED,
     "write a spoke's first load to a file, to carry to its site",
     "The spoke must be stopped. The file has only that spoke's rows, and is not encrypted. The hub keeps the\n"
     "spoke's later changes, up to trail.max_size. From now on the spoke needs this file, or a `resync`.",
     "trailhub seed create eu eu.seed", .run = command_seed_create},
    {"seed import", "SPOKE FILE", 2, 2, OPTIONS_LOCAL, FILE_OPTIONAL, "give a spoke the file from `seed create`",
     "Run it on the spoke's host, as the spoke's user. Checks the file, and copies it into the data directory. Needs\n"
     "the spoke's certificate, but no hub and no database. The spoke loads from the copy once it reaches the hub.",
     "trailhub seed import eu eu.seed", .run = command_seed_import},
    {"skip", "NAME", 1, 2, OPTIONS_REMOTE | OPTION_SOURCE_NAME | OPTION_TIMEOUT, FILE_NEEDED,
     "skip the transaction that a spoke or an ingest has stopped on",
     "NAME is a spoke, or a source with a feed. Keeps each of the transaction's changes as a discard, and then\n"
     "waits like `wait`. A spoke's tables are reported as diverged until `verify` finds them equal.",
     "trailhub skip eu", .run = command_skip},
    {"discards", "NAME [ID...]", 1, SIZE_MAX,
     OPTIONS_REMOTE | OPTION_SOURCE_NAME | OPTION_RETRY | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "list or retry the changes that a spoke or an ingest has discarded",
     "NAME is a spoke, or a source with a feed. Lists the first 1,000 discards with their causes. A spoke's\n"
     "discard is settled, and no longer listed, after its table passes `verify` or is copied again. --retry exits\n"
     "with 1 if the target refuses a change again, or a later change has overtaken it.",
     "trailhub discards --retry eu", .run = command_discards},
    {"retire", "SPOKE", 1, 1, OPTIONS_REMOTE, FILE_NEEDED, "remove a spoke permanently, and delete its trail",
     "First remove the spoke from the configuration, and run `reload`. Revokes its certificates, and deletes its\n"
     "key from this host. Its database keeps its rows.",
     "trailhub retire eu", .run = command_retire},
    {"explain", "TABLE [COLUMN=VALUE...]", 1, SIZE_MAX,
     OPTIONS_LOCAL | OPTION_SOURCE_NAME | OPTION_NULL | OPTION_JSON | OPTION_TIMEOUT, FILE_NEEDED,
     "show which spokes get a row, why, and which have it now",
     "Uses the configuration as it is on disk now. Give the columns that the rule reads, or give the key to read\n"
     "them from the source. Needs the source's DSN. If the hub runs, each spoke also reads its whole table, to\n"
     "tell whether it has the row; --timeout 0 leaves that out. Changes nothing.",
     "trailhub explain public.customer country=France", .run = command_explain, .default_timeout_seconds = 10,
     .heading = "Inspect"},
    {"trail list", "", 0, 0, OPTIONS_LOCAL | OPTION_SOURCE_NAME | OPTION_JSON, FILE_OPTIONAL,
     "list the trails on this host",
     "Shows the segments, size, and first and last position of each trail. Reads only files, so trailhub need not\n"
     "be running. Exits with 1 if it finds damage. Only `trail dump` checks every block.",
     "trailhub trail list", .run = command_trail_list},
    {"trail dump", "TRAIL", 1, 2, OPTIONS_LOCAL | OPTION_SOURCE_NAME | OPTION_TABLE | OPTION_RANGE | OPTION_JSON,
     FILE_OPTIONAL, "print the changes in a trail",
     "TRAIL is NAME, capture NAME, inbound NAME, spoke NAME, or the path of a directory or segment. Reads only\n"
     "files. --json prints one object per line, and does not shorten values. If it finds damage, it continues with\n"
     "the next segment and exits with 1.",
     "trailhub trail dump eu --table public.invoice --from 0/16B3748", .run = command_trail_dump},
    {"certs init", "", 0, 0, OPTIONS_LOCAL | OPTION_VALID, FILE_NEEDED,
     "create a CA, and a certificate for each node that has none",
     "They are written to certs/ under data_dir, and are valid for five years. For a node on another host, use\n"
     "`certs token` and `enrol`, or copy only that node's directory to it.",
     "trailhub certs init", .run = command_certs_init,
     .heading = "Certificates (a NODE is hub, operator, capture NAME, spoke NAME or ingest NAME)"},
    {"certs issue", "NODE", 1, 2, OPTIONS_LOCAL | OPTION_VALID, FILE_OPTIONAL,
     "create a key and a certificate for one node",
     "NODE is hub, operator, capture NAME, spoke NAME or ingest NAME. Replaces a certificate that is revoked or\n"
     "expired.",
     "trailhub certs issue spoke eu --valid 90d", .run = command_certs_issue},
    {"certs token", "NODE", 1, 2, OPTIONS_LOCAL | OPTION_VALID, FILE_NEEDED,
     "print a token that a node on another host can enrol with",
     "Run it on the hub's host, because it needs the CA's key. The token works once, for one day, and only with\n"
     "this hub. It replaces the node's earlier token. Keep it secret until it is used.",
     "trailhub certs token spoke eu --valid 2h", .run = command_certs_token},
    {"enrol", "[TOKEN]", 0, 1, OPTIONS_REMOTE, FILE_OPTIONAL, "use a token to get a certificate from the hub",
     "Give the token from `certs token` as the argument or in $TRAILHUB_TOKEN. The key is created on this host,\n"
     "and is never sent. --hub overrides the address in the token.",
     "trailhub enrol trailhub1.ChRodWIu...", .run = command_enrol},
    {"certs list", "", 0, 0, OPTIONS_LOCAL | OPTION_JSON, FILE_OPTIONAL,
     "list the certificates and tokens known on this host",
     "The state of a certificate is valid, expiring, expired or revoked.", "trailhub certs list",
     .run = command_certs_list},
    {"certs renew", "[NODE]", 0, 2, OPTIONS_LOCAL | OPTION_VALID, FILE_OPTIONAL,
     "renew the certificates whose keys are on this host",
     "Renews that node's certificate, or all, with the same key and lifetime. No restart is needed. For a remote\n"
     "node, copy the new tls.crt to its host. A hub that has the CA's key renews its own certificate and those of\n"
     "connected nodes automatically.",
     "trailhub certs renew spoke eu", .run = command_certs_renew},
    {"certs revoke", "NODE", 1, 2, OPTIONS_REMOTE, FILE_NEEDED, "revoke a node's certificates, and disconnect it",
     "The hub rejects the node's token, and all certificates issued to it so far. Its trail is kept, so with a new\n"
     "certificate it continues where it stopped.",
     "trailhub certs revoke spoke eu", .run = command_certs_revoke},
    {0},
};
