-- A text that changes whenever one of our event triggers is disabled or made again; whether such a change may be under way;
-- and the snapshot in which that holds.
SELECT string_agg(xmin::text, ' ' ORDER BY oid), bool_or(xmax <> 0), pg_current_snapshot()
  FROM pg_event_trigger WHERE starts_with(evtname, 'trailhub_')
