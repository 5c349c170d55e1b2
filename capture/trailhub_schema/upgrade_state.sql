-- Whether the source's records are in the tables of version 1; the version of the event trigger, or NULL if there is
-- none; and the owner of either, if this user lacks that role's privileges. Membership does not pass on a superuser's right to
-- create event triggers.
WITH object(is_table, version, owner) AS (
    SELECT true, NULL, relowner FROM pg_class
     WHERE relnamespace = to_regnamespace('trailhub') AND relname = 'prepared_slots' AND relkind = 'r'
     UNION ALL
    SELECT false, coalesce(obj_description(oid, 'pg_proc'), ''), proowner FROM pg_proc
     WHERE pronamespace = to_regnamespace('trailhub') AND proname = 'ddl_trigger')
SELECT bool_or(is_table), max(version), min(owner::regrole::text) FILTER (WHERE NOT pg_has_role(owner, 'USAGE')
           OR NOT is_table AND (SELECT rolsuper FROM pg_roles WHERE oid = owner)
                           AND NOT current_setting('is_superuser')::bool)
  FROM object
