-- The relations $1, with all their partitions and children.
CREATE FUNCTION trailhub.ddl_below(oid[]) RETURNS oid[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE tree(oid) AS (
            SELECT unnest($1) UNION
            SELECT i.inhrelid FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) AS i)
        TABLE tree);
END $$;

-- The name of the entry among $2 that the relation $1 falls under: its own, '' for a wildcard, or NULL.
CREATE FUNCTION trailhub.ddl_entry(oid, jsonb) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT CASE WHEN names ? relname THEN relname::text
                        WHEN names ? '' AND relkind IN ('r', 'p') AND relpersistence = 'p' AND NOT relispartition THEN '' END
              FROM pg_class, jsonb_extract_path($2, 'schemas', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace)) AS names
             WHERE oid = $1);
END $$;

-- The relations $1 and the tables above them. `members` are those of $1 that hold the table's rows, and `path` adds the tables
-- in between. This is the reverse of leaves.sql: a child that has one of the entries $2 is not a part of its parents.
CREATE FUNCTION trailhub.ddl_above(oid[], jsonb) RETURNS TABLE (relation oid, members oid[], path oid[]) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE above(member, oid, steps) AS (
        SELECT m, m, ARRAY[m] FROM unnest($1) AS m
         UNION ALL
        SELECT member, i.inhparent, steps || i.inhparent
          FROM above, LATERAL (
               SELECT inhparent FROM pg_inherits
                WHERE inhrelid = above.oid AND NOT inhdetachpending
                  AND (SELECT relispartition OR relpersistence <> 't' AND trailhub.ddl_entry(oid, $2) IS NULL
                         FROM pg_class WHERE oid = inhrelid) OFFSET 0) AS i)
    SELECT oid, array_agg(DISTINCT member), array_agg(DISTINCT step) FROM above, unnest(steps) AS step GROUP BY oid;
END $$;

-- The event that describes the table $2, for the publication $1. $3 is the table with all its leaves, and $4 are the leaves
-- that are newly published and empty.
CREATE FUNCTION trailhub.ddl_describe(name, oid, oid[], oid[], pg_snapshot) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    t record;
BEGIN
    SELECT relname, (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relhasindex,
           bool_or(relrowsecurity OR relforcerowsecurity) AS is_secured,
           bool_or(atttypid >= 16384) AS has_own_types, bool_or(atthasdef OR attidentity <> '') AS has_defaults
      INTO t FROM pg_class LEFT JOIN pg_attribute ON attrelid = $2 WHERE pg_class.oid = $2 GROUP BY relname, relnamespace, relhasindex;
    RETURN json_build_object(
        'horizon', pg_snapshot_xmax($5)::text::int8, 'open', ARRAY(SELECT pg_snapshot_xip($5)::text::int8),
        'oid', $2::int8, 'schema', t.nspname, 'name', t.relname, 'qualifier', quote_ident(t.nspname),
        'quoted_name', quote_ident(t.relname), 'fresh', $4::int8[], 'version', current_setting('server_version_num')::int,
        'columns', trailhub.ddl_columns(ARRAY[$2]), 'structures', trailhub.ddl_structures(ARRAY[$2]),
        'leaves', trailhub.ddl_leaves(ARRAY[$2], $1, $3), 'unique_indexes', trailhub.ddl_unique_indexes($3),
        'column_definitions', trailhub.ddl_column_definitions($2),
        -- The first call of each function in a session is costly, so it is called only if it can return something.
        'full_obstacles', CASE WHEN t.has_defaults OR cardinality($3) > 1 OR EXISTS (SELECT FROM pg_publication WHERE pubname <> $1)
                               THEN trailhub.ddl_full_obstacles($3, $1) END,
        'index_definitions', CASE WHEN t.relhasindex THEN trailhub.ddl_index_definitions($2) END,
        'enums', CASE WHEN t.has_own_types THEN trailhub.ddl_enums(ARRAY[$2]) END,
        'row_security', CASE WHEN t.is_secured OR EXISTS (SELECT FROM pg_policy WHERE polrelid = $2)
                             THEN trailhub.ddl_row_security($2) ELSE json_build_array(ROW(false, false)::text) END,
        'sequences', CASE WHEN t.has_defaults THEN trailhub.ddl_sequences(ARRAY[$2], '{}', '{}') END);
END $$;

-- Prepares and describes each table of the entries that has one of the relations `below`. Unpublishes those relations that
-- belong to no such table any more. If only some leaves of a table are among them, it describes only those leaves, unless they
-- are the table's first children.
CREATE FUNCTION trailhub.ddl_follow_entries(publication name, entries jsonb, below oid[], seen pg_snapshot) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    covered oid[] := '{}';
    fresh oid[];
    t record;
BEGIN
    FOR t IN
        SELECT a.*, c.nspname, e.name, entries #> ARRAY['schemas', c.nspname, e.name] AS entry,
               a.relation = ANY (a.members) OR c.relkind = 'r' AND NOT EXISTS (
                   SELECT FROM pg_inherits WHERE inhparent = a.relation AND inhrelid <> ALL (a.members) OFFSET 0) AS is_whole
          FROM trailhub.ddl_above(below, entries) AS a,
               LATERAL (SELECT relkind, (SELECT nspname FROM pg_namespace WHERE oid = relnamespace) FROM pg_class
                         WHERE oid = a.relation AND relkind IN ('r', 'p') AND relpersistence = 'p' OFFSET 0) AS c,
               trailhub.ddl_entry(a.relation, entries) AS e(name)
         WHERE e.name IS NOT NULL
    LOOP
        IF t.entry->'guards' THEN
            BEGIN
                PERFORM trailhub.ddl_claim(entries->>'source', t.nspname, t.name::name, t.members);
            EXCEPTION WHEN OTHERS THEN
                RAISE LOG 'trailhub cannot store the filter guard of %: %', t.relation::regclass, SQLERRM;
                SET LOCAL lock_timeout = 1;
            END;
        END IF;
        CONTINUE WHEN t.entry->'skip';
        covered := covered || t.members;
        fresh := '{}';
        BEGIN
            fresh := trailhub.ddl_prepare(publication, entries->>'source', (t.entry->'whole')::bool, t.relation, t.members);
        EXCEPTION WHEN object_in_use THEN
            -- A partition with pending trigger events can be attached, which publishes it, but it cannot be altered. The poll
            -- alters it.
            PERFORM trailhub.ddl_unpublish(publication, member) FROM unnest(t.members) AS member
              WHERE (SELECT relkind = 'r' AND relreplident <> 'f' AND pg_get_replica_identity_index(oid) IS NULL
                       FROM pg_class WHERE oid = member);
        WHEN OTHERS THEN
            RAISE LOG 'trailhub cannot prepare %: %', t.relation::regclass, SQLERRM;
            SET LOCAL lock_timeout = 1;
        END;
        BEGIN
            PERFORM trailhub.ddl_log(publication, CASE WHEN t.is_whole
                THEN trailhub.ddl_describe(publication, t.relation, t.path, fresh, seen)
                ELSE json_build_object('event', 'leaves', 'oid', t.relation::int8, 'fresh', fresh::int8[],
                                       'leaves', trailhub.ddl_leaves(ARRAY[t.relation], publication, t.path)) END);
        EXCEPTION WHEN OTHERS THEN
            RAISE LOG 'trailhub cannot describe %: %', t.relation::regclass, SQLERRM;
            SET LOCAL lock_timeout = 1;
            -- Its columns may have been renamed, so capture must send none of its rows until it has read the catalog.
            PERFORM trailhub.ddl_log(publication, json_build_object('oid', t.relation::int8));
        END;
    END LOOP;
    FOR t IN
        SELECT r.prrelid
          FROM (SELECT unnest(below) EXCEPT SELECT unnest(covered)) AS member(oid),
               LATERAL (SELECT * FROM pg_publication_rel WHERE prrelid = member.oid OFFSET 0) AS r
         WHERE r.prpubid = (SELECT oid FROM pg_publication WHERE pubname = publication)
    LOOP
        BEGIN
            EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', publication, t.prrelid::regclass);
        EXCEPTION WHEN lock_not_available THEN
            SET LOCAL lock_timeout = 1; -- The next statement on it tries again. Capture must still get this event.
        END;
        PERFORM trailhub.ddl_log(publication, json_build_object('oid', t.prrelid::int8));
    END LOOP;
END $$;

-- Handles DDL on the relations $1.
CREATE FUNCTION trailhub.ddl_follow(oid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    seen pg_snapshot := pg_current_snapshot();
    below oid[] := trailhub.ddl_below($1);
    relation regclass;
BEGIN
    -- An old snapshot cannot show that a newer table is published. The functions used here do not depend on the snapshot.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        FOR relation IN
            SELECT touched FROM unnest($1) AS touched, pg_identify_object('pg_class'::regclass, touched, 0) o
             WHERE CASE WHEN o.type = 'table' THEN
                   NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = touched AND attnum = -1)
                   AND EXISTS (SELECT FROM trailhub.ddl_watched() WHERE entries->'schemas' ? (parse_ident(o.schema))[1]) END
        LOOP
            PERFORM trailhub.ddl_announce(json_build_object('oid', relation::int8));
            IF pg_get_replica_identity_index(relation) IS NULL THEN
                EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', relation);
            END IF;
        END LOOP;
    END IF;
    PERFORM trailhub.ddl_follow_entries(publication, entries, below, seen) FROM trailhub.ddl_watched();
END $$;
