-- Each source has a connection of its own, and all may start at once.
SELECT pg_advisory_xact_lock(hashtext('trailhub'));
DO $$ BEGIN
    -- IF NOT EXISTS would still need the privilege to create schemas.
    IF to_regnamespace('trailhub') IS NULL THEN CREATE SCHEMA trailhub; END IF;
END $$;
CREATE TABLE IF NOT EXISTS trailhub.positions (
    source text PRIMARY KEY,
    spoke text NOT NULL,
    epoch bigint NOT NULL DEFAULT 0,
    sequence bigint NOT NULL DEFAULT 0,
    lsn pg_lsn NOT NULL DEFAULT '0/0',
    committed_at timestamptz NOT NULL DEFAULT 'epoch',
    hub text, -- the hub that last fed the target; `origin` is the source's database
    origin text,
    copies bigint NOT NULL -- the rows in ledger_format when this source's tables were last known to be complete
);
CREATE TABLE IF NOT EXISTS trailhub.tables (
    schema_name name,
    table_name name,
    label text NOT NULL,
    relation regclass, -- a regclass stays right after a dump and restore
    source text NOT NULL,
    state text NOT NULL CHECK (state IN ('live', 'awaiting', 'retired')),
    rule_hash bigint NOT NULL,
    shape bigint NOT NULL, -- the column hash
    lineage bigint NOT NULL, -- the load hash
    source_oid oid NOT NULL, -- identifies a table that the source has renamed
    source_label text NOT NULL,
    definition bytea, -- the source's, as last applied to the table
    discards bigint NOT NULL DEFAULT 0,
    diverged boolean NOT NULL DEFAULT false, -- it has had a discard since it was last known to equal the source
    layouts jsonb NOT NULL DEFAULT '{}', -- what drift_check.h compares: composite types, file numbers and dependencies
    PRIMARY KEY (schema_name, table_name)
);
CREATE INDEX IF NOT EXISTS tables_by_label ON trailhub.tables (label);
CREATE TABLE IF NOT EXISTS trailhub.created_objects (
    kind text,
    schema_name name,
    object_name name,
    source text NOT NULL,
    PRIMARY KEY (kind, schema_name, object_name)
);
CREATE TABLE IF NOT EXISTS trailhub.discards (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text NOT NULL,
    label text NOT NULL,
    operation text NOT NULL,
    lsn pg_lsn NOT NULL,
    discarded_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    sqlstate text NOT NULL,
    cause text NOT NULL,
    state text NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'retried', 'overtaken', 'settled')),
    old_row json,
    new_row json,
    record bytea NOT NULL, -- as in the trail; `shape` and `lineage` are its table's column hash and load hash
    shape bigint NOT NULL,
    lineage bigint NOT NULL,
    old_key bigint, -- hashes of the table and the row's key, to find a later change of the same row
    new_key bigint
);
CREATE INDEX IF NOT EXISTS discards_by_old_key ON trailhub.discards (old_key) WHERE state = 'open';
CREATE INDEX IF NOT EXISTS discards_by_new_key ON trailhub.discards (new_key) WHERE state = 'open';
CREATE TABLE IF NOT EXISTS trailhub.heartbeat (
    source text PRIMARY KEY,
    committed_at timestamptz NOT NULL,
    captured_at timestamptz NOT NULL,
    routed_at timestamptz NOT NULL,
    applied_at timestamptz NOT NULL
);
-- This has no key. So a dump that is restored over the target state adds a row here, as it may to the replicated
-- tables.
CREATE TABLE IF NOT EXISTS trailhub.ledger_format AS SELECT 1 AS version;
-- A restore refreshes materialized views last, even a parallel one. So the count is right only once it has ended.
CREATE MATERIALIZED VIEW IF NOT EXISTS trailhub.restored AS SELECT count(*) AS copies FROM trailhub.ledger_format;
