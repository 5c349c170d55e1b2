CREATE SCHEMA IF NOT EXISTS trailhub;
CREATE TABLE IF NOT EXISTS trailhub.prepared_slots (
    slot name PRIMARY KEY,
    source text NOT NULL,
    lsn pg_lsn NOT NULL, -- where it was made
    reset_at timestamptz -- a capture whose trail is from before this starts afresh
);
-- Sources that share a relation have the same record of it, so that the last to leave can restore it.
CREATE TABLE IF NOT EXISTS trailhub.prepared_tables (
    source text,
    relation regclass,
    earlier_identity "char" NOT NULL, -- pg_class.relreplident as the owner last chose it
    earlier_index text, -- as SQL spells it
    own_identity "char", -- that trailhub put in its place, if any
    own_index text,
    PRIMARY KEY (relation, source)
);
-- The entry of the file that has guarded each relation, which must be known for longer than any trail lasts.
CREATE TABLE IF NOT EXISTS trailhub.claims (
    source text,
    relation regclass,
    schema name NOT NULL,
    name name NOT NULL,
    withheld bytea NOT NULL DEFAULT '', -- a Claim of proto/plan.proto, if it withholds columns
    PRIMARY KEY (source, relation)
);
