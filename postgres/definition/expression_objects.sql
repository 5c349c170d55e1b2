-- For each generated column of the relations $1: its stored expression, and two hashes of the functions and text search
-- objects that it uses, at any depth. The first is equal in all databases that define those alike. The second changes
-- whenever one of them is altered, even if it is altered back. Both are NULL if it uses none. Takes no locks on the
-- relations.
-- A function whose body is a string records no dependencies, so it is assumed to use each object that it names.
WITH RECURSIVE generated AS MATERIALIZED (
    SELECT d.oid, attrelid, attnum, attname, adbin::text AS tree
      FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
     WHERE adrelid = ANY ($1::regclass[]) AND attgenerated <> ''
), routine AS NOT MATERIALIZED (
    SELECT p.*, p.xmin AS version, coalesce(pg_get_function_sqlbody(p.oid), prosrc) AS body,
           (SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
             WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e') AS extension
      FROM pg_proc p WHERE p.oid >= 16384 AND pronamespace IS DISTINCT FROM to_regnamespace('trailhub')
), called(expression, oid, body) AS (
    SELECT g.oid, r.oid, CASE WHEN extension IS NULL THEN body END
      FROM generated g, regexp_matches(tree, 'funcid (\d{5,})', 'g') AS call,
           LATERAL (SELECT oid, body, extension FROM routine WHERE oid = call[1]::oid OFFSET 0) AS r
     UNION
    SELECT expression, r.oid, r.body
      FROM called, regexp_matches(called.body, '(?:"([^"]+)"|([\w$]+))\s*\(', 'g') AS call,
           LATERAL (SELECT oid, body FROM routine
                     WHERE proname = coalesce(call[1], lower(call[2]))::name AND extension IS NULL OFFSET 0) AS r
), named(expression, class, oid) AS (
    -- What an expression uses is recorded for the column on 14, and for its default later.
    SELECT g.oid, used.*
      FROM generated g, LATERAL (VALUES ('pg_attrdef'::regclass, g.oid, 0), ('pg_class', attrelid, attnum)) AS own,
           LATERAL (SELECT refclassid, refobjid FROM pg_depend
                     WHERE (classid, objid, objsubid) = (column1, column2, column3) OFFSET 0) AS used
     UNION
    SELECT expression, o.tableoid, o.oid
      FROM called, regexp_matches(body, '(\w+)"?''', 'g') AS word,
           LATERAL (SELECT tableoid, oid FROM pg_ts_config WHERE cfgname = lower(word[1])::name
                     UNION ALL SELECT tableoid, oid FROM pg_ts_dict WHERE dictname = lower(word[1])::name) AS o
), object(expression, content, version) AS (
    SELECT expression,
           coalesce(extension || '.' || proname,
                    concat(ROW(proname, pg_get_function_arguments(r.oid), pg_get_function_result(r.oid),
                               (SELECT lanname FROM pg_language WHERE oid = prolang), proisstrict, proconfig, r.body))),
           CASE WHEN extension IS NULL THEN version::text END
      FROM called, LATERAL (SELECT * FROM routine WHERE oid = called.oid OFFSET 0) AS r
     UNION ALL
    SELECT expression, concat(ROW(use.place, tmplname, replace(dictinitoption, '''', ''))), concat(use.version, d.xmin)
      FROM named,
           LATERAL (SELECT mapdict, concat(ROW(cfgname, prsname, maptokentype, mapseqno)), m.xmin::text
                      FROM pg_ts_config c JOIN pg_ts_parser p ON p.oid = cfgparser
                      JOIN pg_ts_config_map m ON mapcfg = c.oid
                     WHERE class = 'pg_ts_config'::regclass AND c.oid = named.oid
                     UNION ALL SELECT named.oid, '', '' WHERE class = 'pg_ts_dict'::regclass) AS use(oid, place, version)
      JOIN pg_ts_dict d ON d.oid = use.oid JOIN pg_ts_template t ON t.oid = dicttemplate
), hashed AS (
    SELECT expression, sha256(convert_to(string_agg(content, '' ORDER BY convert_to(content, 'UTF8')), 'UTF8')) AS content,
           string_agg(version, ' ' ORDER BY version COLLATE "C") AS versions
      FROM object GROUP BY expression
)
SELECT attrelid, attnum, attname, tree, encode(content, 'hex'),
       encode(sha256(content || coalesce(versions, '')::bytea), 'hex')
  FROM generated LEFT JOIN hashed ON expression = oid
 ORDER BY attrelid, attnum
