-- Replaces the stored upstreams of the source $1. The other parameters are arrays with an element for each upstream.
WITH earlier AS (DELETE FROM trailhub.upstreams WHERE source = $1)
INSERT INTO trailhub.upstreams
SELECT *, $1 FROM unnest($2::oid[], $3::text[], $4::text[], $5::oid[]) WITH ORDINALITY
