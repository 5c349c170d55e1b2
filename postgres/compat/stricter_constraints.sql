-- Comes after a WITH query `own`, which is constraints.sql. The NOT NULLs and unique indexes in it that the source's
-- ($3) do not imply, each with the statement that drops it. Those on a column that only the target has are ignored.
SELECT own.label, found.what, found.statement
  FROM own, jsonb_to_record($3::jsonb -> own.place) AS source(columns name[], not_null name[], uniques jsonb),
       LATERAL (
        SELECT format('NOT NULL on the column %I', name),
               format('ALTER TABLE %s ALTER COLUMN %I DROP NOT NULL', own.label, name)
          FROM unnest(own.not_null) AS name WHERE name = ANY (source.columns) AND (name = ANY (source.not_null)) IS NOT TRUE
         UNION ALL
        SELECT format('the unique index %s', u.index::regclass)
                   || coalesce(' on (' || (SELECT string_agg(quote_ident(c), ', ') FROM unnest(u.columns) AS c) || ')', ''),
               coalesce((SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', own.label, conname) FROM pg_constraint
                          WHERE conrelid = own.oid AND conindid = u.index AND contype IN ('p', 'u')),
                        format('DROP INDEX %s', u.index::regclass))
          FROM jsonb_to_recordset(own.uniques) AS u(index oid, is_plain bool, columns name[])
         WHERE u.columns <@ source.columns
           -- Expressions and predicates cannot be read without a lock, so they are assumed to be equal.
           AND NOT EXISTS (SELECT FROM jsonb_to_recordset(source.uniques) AS s(is_plain bool, columns name[])
                            WHERE CASE WHEN s.is_plain THEN s.columns <@ u.columns
                                       ELSE NOT u.is_plain AND s.columns = u.columns END)
       ) AS found(what, statement)
 ORDER BY 1, 2
