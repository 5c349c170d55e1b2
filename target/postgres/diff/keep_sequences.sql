-- The body of a DO block. It runs before the column `number` of the table `owner` is dropped, or with 0 the whole
-- table. It detaches the sequences that other columns still use, so that they are not dropped too.
DECLARE
    kept record;
BEGIN
    FOR kept IN
        SELECT c.oid::regclass AS label, nspname, relname
          FROM pg_depend d JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid) AND relkind = 'S'
          JOIN pg_namespace n ON n.oid = relnamespace
         WHERE (d.refclassid, d.refobjid) = (c.tableoid, owner) AND d.deptype = 'a' AND number IN (0, d.refobjsubid)
           AND EXISTS (SELECT FROM pg_depend u JOIN pg_attrdef f ON (u.classid, u.objid) = (f.tableoid, f.oid)
                        WHERE (u.refclassid, u.refobjid) = (c.tableoid, c.oid)
                          AND NOT (adrelid = owner AND number IN (0, adnum)))
    LOOP
        EXECUTE format('ALTER SEQUENCE %s OWNED BY NONE', kept.label);
        INSERT INTO trailhub.created_objects VALUES ('sequence', kept.nspname, kept.relname, source_name)
            ON CONFLICT DO NOTHING;
    END LOOP;
END
