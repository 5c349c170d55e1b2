-- Continues a WITH query `ours` of tables. Returns one trigger, rule or foreign key on them or their partitions that
-- depends on session_replication_role, or else NULLs; and the user. The trigger of a deferrable key does not count.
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
