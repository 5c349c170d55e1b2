-- The OID of the event trigger's key, if the trigger is installed; whether it covers the publication $1; whether this
-- user has the privileges of its owner, if it has one; and whether that owner is no superuser.
SELECT key.oid, key.oid IS NOT NULL AND EXISTS (SELECT FROM pg_publication WHERE pubname = $1)
                AND EXISTS (SELECT FROM pg_proc WHERE proname = $1 AND pronamespace = to_regnamespace('trailhub')),
       coalesce(pg_has_role(owner.oid, 'USAGE'), true), NOT owner.rolsuper
  FROM (SELECT (SELECT oid FROM pg_class
                 WHERE relnamespace = to_regnamespace('trailhub') AND relname = 'ddl_key' AND relispopulated
                   AND (SELECT count(*) = 3 FROM pg_event_trigger
                         WHERE evtname IN ('trailhub_ddl', 'trailhub_drop', 'trailhub_rewrite') AND evtenabled = 'A'))) AS key(oid)
  LEFT JOIN (pg_proc p JOIN pg_roles owner ON owner.oid = proowner)
    ON proname = 'ddl_trigger' AND pronamespace = to_regnamespace('trailhub')
