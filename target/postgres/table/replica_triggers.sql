-- Follows a WITH query `ours` of tables. Something on one of them, or on a partition, that fires only for a replica or
-- only for others, or else NULLs; and the user. The trigger behind a deferrable key changes nothing.
SELECT f.relation::regclass, f.what, quote_ident(current_user)
  FROM (SELECT) AS always
  LEFT JOIN (SELECT g.tgrelid, coalesce((SELECT format('the foreign key %I of %s', conname, conrelid::regclass)
                                           FROM pg_constraint WHERE oid = g.tgconstraint AND contype = 'f'),
                                        format('the trigger %I', g.tgname))
               FROM pg_trigger g WHERE g.tgenabled IN ('O', 'R') AND g.tgfoid <> 'unique_key_recheck'::regproc
              UNION ALL
             SELECT ev_class, format('the rule %I', rulename)
               FROM pg_rewrite WHERE ev_enabled IN ('O', 'R') AND ev_type <> '1') AS f(relation, what)
    ON f.relation IN (TABLE ours) OR EXISTS (SELECT FROM pg_partition_ancestors(f.relation) WHERE relid IN (TABLE ours))
 LIMIT 1
