-- The OID of the event trigger's log, if the trigger is in place; that log's entry in the publication $1; and whether this
-- user may make the trigger.
SELECT log.oid, (SELECT r.oid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
                  WHERE pubname = $1 AND prrelid = log.oid),
       (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
  FROM (SELECT (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                 WHERE nspname = 'trailhub' AND relname = 'schema_changes'
                   AND (SELECT count(*) = 2 FROM pg_event_trigger
                         WHERE evtname IN ('trailhub_ddl', 'trailhub_drop') AND evtenabled = 'A'))) AS log(oid)
