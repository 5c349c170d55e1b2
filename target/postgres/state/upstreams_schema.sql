-- Only a target that is fed through two hubs has this table. It is unlogged, so that no publication includes it. A
-- spoke fills it at each start.
SELECT pg_advisory_xact_lock(hashtext('trailhub'));
CREATE UNLOGGED TABLE IF NOT EXISTS trailhub.upstreams (
    source_table oid NOT NULL, -- as source_oid in trailhub.tables
    upstream_source text NOT NULL,
    upstream_origin text NOT NULL,
    upstream_table oid NOT NULL,
    rank bigint NOT NULL, -- the nearest comes first
    source text NOT NULL
)
