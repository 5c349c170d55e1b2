-- Each source has a connection of its own, and all may start at once.
SELECT pg_advisory_xact_lock(hashtext('trailhub'));
DO $$ BEGIN
    -- IF NOT EXISTS would still need the right to create schemas.
    IF to_regnamespace('trailhub') IS NULL THEN CREATE SCHEMA trailhub; END IF;
END $$;
CREATE TABLE IF NOT EXISTS trailhub.positions (
    source text PRIMARY KEY,
    spoke text NOT NULL,
    epoch bigint NOT NULL DEFAULT 0,
    sequence bigint NOT NULL DEFAULT 0,
    lsn pg_lsn NOT NULL DEFAULT '0/0',
    committed_at timestamptz NOT NULL DEFAULT 'epoch',
    hub text, -- that last fed it, and from which database
    origin text
);
CREATE TABLE IF NOT EXISTS trailhub.tables (
    schema_name name,
    table_name name,
    label text NOT NULL,
    relation regclass, -- which a dump and its restore keep right
    source text NOT NULL,
    state text NOT NULL CHECK (state IN ('live', 'awaiting', 'retired')),
    rule_hash bigint NOT NULL,
    shape bigint NOT NULL,
    lineage bigint NOT NULL,
    PRIMARY KEY (schema_name, table_name)
);
CREATE TABLE IF NOT EXISTS trailhub.created_objects (
    kind text,
    schema_name name,
    object_name name,
    source text NOT NULL,
    PRIMARY KEY (kind, schema_name, object_name)
);
CREATE TABLE IF NOT EXISTS trailhub.ledger_format AS SELECT 1 AS version;
