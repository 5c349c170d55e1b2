-- The first object that this user does not own, and its owner: of the publication $1, the relations $2, and the
-- records.
SELECT name, owner::regrole, quote_ident(current_user)
  FROM (SELECT 'the table ' || oid::regclass, relowner FROM pg_class
         WHERE oid = ANY ($2::oid[])
            OR relnamespace = to_regnamespace('trailhub') AND relname IN ('prepared_slots', 'prepared_tables')
         UNION ALL
        SELECT 'the publication ' || pubname, pubowner FROM pg_publication WHERE pubname = $1) AS objects(name, owner)
 WHERE NOT pg_has_role(owner, 'USAGE') ORDER BY name LIMIT 1
