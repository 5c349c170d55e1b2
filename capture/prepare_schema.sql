CREATE SCHEMA IF NOT EXISTS trailhub;
CREATE TABLE IF NOT EXISTS trailhub.prepared_slots (
    slot name PRIMARY KEY,
    source text NOT NULL,
    lsn pg_lsn NOT NULL, -- where it was made
    reset_at timestamptz -- a capture whose trail is from before this starts afresh
);
CREATE TABLE IF NOT EXISTS trailhub.prepared_tables (
    source text,
    relation regclass,
    earlier_identity "char" NOT NULL, -- pg_class.relreplident before trailhub first prepared it
    earlier_index name,
    own_index text, -- that trailhub made the replica identity, as SQL spells it
    PRIMARY KEY (source, relation)
);
