-- Only the copy of a feed has these, besides those of state_schema.sql.
SELECT pg_advisory_xact_lock(hashtext('trailhub'));
CREATE TABLE IF NOT EXISTS trailhub.feed_positions (
    source text PRIMARY KEY,
    position bytea NOT NULL
);
-- The latest transactions, to recognise those that the feed delivers again. There is a row for each commit.
CREATE TABLE IF NOT EXISTS trailhub.feed_history (
    source text,
    total bigint, -- the number of transactions in this row and in all earlier ones
    transactions bytea NOT NULL,
    PRIMARY KEY (source, total)
);
ALTER TABLE trailhub.feed_history ALTER transactions SET STORAGE EXTERNAL; -- hashes do not compress
CREATE TABLE IF NOT EXISTS trailhub.feed_tables (
    source text,
    schema_name text, -- these two are Oracle's, in lower case
    table_name text,
    state bytea NOT NULL, -- a FeedTableState
    PRIMARY KEY (source, schema_name, table_name)
);
