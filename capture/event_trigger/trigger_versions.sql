-- Returns a text that changes whenever one of our event triggers is disabled or created again. Also returns whether such a
-- change may be in progress, and the snapshot of this query.
SELECT string_agg(xmin::text, ' ' ORDER BY oid), bool_or(xmax <> 0), pg_current_snapshot()
  FROM pg_event_trigger WHERE starts_with(evtname, 'trailhub_')
