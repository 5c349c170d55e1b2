-- Whether a label of any enum has changed since this transaction's snapshot. Values are printed with the current label.
SELECT EXISTS (
    SELECT FROM pg_enum, pg_current_snapshot() AS snapshot,
           LATERAL (SELECT pg_snapshot_xmin(snapshot)::text::int8 + age(pg_snapshot_xmin(snapshot)::xid) - age(xmax)) AS changer(id)
     WHERE CASE WHEN xmax <> 0 AND age(xmax) BETWEEN -1000000000 AND age(pg_snapshot_xmin(snapshot)::xid)
                THEN pg_xact_status(id::text::xid8) = 'committed' END)
