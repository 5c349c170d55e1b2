-- Only a target below a second hub has it. It is unlogged, and so in no publication: a spoke fills it at each start.
SELECT pg_advisory_xact_lock(hashtext('trailhub'));
CREATE UNLOGGED TABLE IF NOT EXISTS trailhub.upstreams (
    source_table oid NOT NULL, -- as source_oid in trailhub.tables
    upstream_source text NOT NULL,
    upstream_origin text NOT NULL,
    upstream_table oid NOT NULL,
    rank bigint NOT NULL, -- the nearest comes first
    source text NOT NULL
)
