-- Version 1 of the schema kept its records in tables. Notes their privileges, and renames them so that the views can
-- have their names.
SELECT set_config('trailhub.grants', string_agg(format('GRANT %s ON trailhub.%I TO %s;', privilege_type, relname,
                                                       CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), ''), true) IS NULL
  FROM pg_class, aclexplode(relacl)
 WHERE relnamespace = 'trailhub'::regnamespace AND relname IN ('prepared_slots', 'prepared_tables', 'claims')
   AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE');
ALTER TABLE trailhub.prepared_slots RENAME TO prepared_slots_1;
ALTER TABLE trailhub.prepared_tables RENAME TO prepared_tables_1;
ALTER TABLE trailhub.claims RENAME TO claims_1;
