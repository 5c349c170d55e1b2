-- Comes after trailhub_schema_objects.sql. The first object whose owner cannot act as this user; a superuser can act as
-- any. A user that only reads also trusts the role that prepared the source: a slot named $1 exists then, and no
-- ordinary user can create one.
SELECT format('the %s %s', kind, name), owner::regrole, quote_ident(current_user)
  FROM (TABLE objects UNION ALL SELECT 4, 'publication', pubname, pubowner, NULL FROM pg_publication WHERE pubname = $1) o
 WHERE NOT pg_has_role(owner, current_user, 'MEMBER')
   AND NOT EXISTS (SELECT FROM pg_publication JOIN pg_replication_slots ON slot_name = pubname
                    WHERE pubname = $1 AND pg_has_role(owner, pubowner, 'MEMBER')
                      AND NOT has_schema_privilege(to_regnamespace('trailhub'), 'CREATE'))
 ORDER BY rank, name LIMIT 1
