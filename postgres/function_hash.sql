-- A hash of what the users' functions do that the stored expression $1 calls, at any depth; NULL if it calls none.
-- A body that is a string records no dependencies, so it is taken to call each function that it names.
WITH RECURSIVE own AS (
    SELECT p.oid, proname, prolang, proisstrict, proconfig, pg_get_function_arguments(p.oid) AS arguments,
           pg_get_function_result(p.oid) AS result, coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS body
      FROM pg_proc p
     WHERE p.oid >= 16384 AND pronamespace IS DISTINCT FROM to_regnamespace('trailhub')
       AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
), called AS (
    SELECT own.* FROM regexp_matches($1, 'funcid (\d+)', 'g') AS call JOIN own ON oid = call[1]::oid
     UNION
    SELECT own.* FROM called, regexp_matches(called.body, '(?:"([^"]+)"|([\w$]+))\s*\(', 'g') AS call
      JOIN own ON own.proname = coalesce(call[1], lower(call[2]))
)
SELECT encode(sha256(convert_to(string_agg(text, '' ORDER BY convert_to(text, 'UTF8')), 'UTF8')), 'hex')
  FROM called JOIN pg_language l ON l.oid = prolang,
       concat(ROW(proname, arguments, result, lanname, proisstrict, proconfig, body)) AS text
