-- The file's entries, for each publication. `name` is '' for a wildcard; `whole` says that a table needs whole old rows,
-- and `guards` that it has a claim.
CREATE TABLE IF NOT EXISTS trailhub.watched (
    publication name,
    source text NOT NULL,
    schema name,
    name name,
    skip boolean NOT NULL,
    whole boolean NOT NULL,
    guards boolean NOT NULL,
    PRIMARY KEY (schema, name, publication)
);
-- Its rows are deleted at once: they are for the log, where capture finds them among the changes.
CREATE TABLE IF NOT EXISTS trailhub.schema_changes (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    publication name NOT NULL,
    description text NOT NULL
);

-- Any scan but by ctid would make serializable transactions conflict.
CREATE OR REPLACE FUNCTION trailhub.ddl_log(name, json) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_tidscan = on AS $$
DECLARE
    written tid;
BEGIN
    INSERT INTO trailhub.schema_changes (publication, description)
    VALUES ($1, encode(convert_to($2::text, 'UTF8'), 'base64')) RETURNING ctid INTO written;
    DELETE FROM trailhub.schema_changes WHERE ctid = written;
END $$;

-- The entries that the table $2 of the schema $1 falls under, one for each publication.
CREATE OR REPLACE FUNCTION trailhub.ddl_entries(name, name, is_partition boolean) RETURNS SETOF trailhub.watched
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT ON (publication) * FROM trailhub.watched
     WHERE schema = $1 AND name IN ($2, CASE WHEN NOT is_partition THEN ''::name END)
       AND EXISTS (SELECT FROM pg_publication WHERE pubname = publication)
     ORDER BY publication, name DESC
$$;

-- Has the leaves $2 log enough, and publishes them. Returns those that it has published while they were empty.
CREATE OR REPLACE FUNCTION trailhub.ddl_prepare(trailhub.watched, oid[]) RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
    leaf record;
    fresh oid[] := '{}';
BEGIN
    FOR leaf IN
        SELECT c.oid::regclass AS relation, c.relreplident,
               EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
                        WHERE prrelid = c.oid AND pubname = $1.publication) AS is_published,
               EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v') AS is_virtual,
               EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indimmediate) AS has_key,
               c.relreplident = 'f' OR pg_get_replica_identity_index(c.oid) IS NULL AS lacks_index
          FROM unnest($2) AS t(oid), LATERAL (SELECT * FROM pg_class WHERE oid = t.oid OFFSET 0) AS c
         WHERE c.relkind = 'r' AND c.relpersistence = 'p'
    LOOP
        -- Published under FULL, a virtual column would fail the table's updates.
        IF leaf.is_virtual AND leaf.lacks_index AND leaf.has_key THEN
            EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY DEFAULT', leaf.relation);
        ELSIF leaf.is_virtual AND leaf.lacks_index THEN
            IF leaf.is_published THEN
                EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', $1.publication, leaf.relation);
            END IF;
            CONTINUE;
        END IF;
        IF NOT leaf.is_virtual AND (leaf.lacks_index OR $1.whole) AND leaf.relreplident <> 'f' THEN
            INSERT INTO trailhub.prepared_tables
                SELECT $1.source, leaf.relation, leaf.relreplident,
                       (SELECT quote_ident(relname) FROM pg_index JOIN pg_class x ON x.oid = indexrelid
                         WHERE indrelid = leaf.relation AND indisreplident), 'f'
                ON CONFLICT (relation, source) DO UPDATE SET own_identity = 'f', own_index = NULL,
                    earlier_identity = excluded.earlier_identity, earlier_index = excluded.earlier_index;
            EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', leaf.relation);
        END IF;
        IF NOT leaf.is_published THEN
            EXECUTE format('LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE', leaf.relation);
            EXECUTE format('ALTER PUBLICATION %I ADD TABLE ONLY %s', $1.publication, leaf.relation);
            IF pg_relation_size(leaf.relation) = 0 THEN
                fresh := fresh || leaf.relation::oid;
            END IF;
        END IF;
    END LOOP;
    RETURN fresh;
END $$;

-- The relations $1, and all below them.
CREATE OR REPLACE FUNCTION trailhub.ddl_below(oid[], partitions_only boolean) RETURNS oid[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE tree(oid) AS (
            SELECT unnest($1) UNION
            SELECT i.inhrelid FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) AS i
             WHERE NOT partitions_only OR (SELECT relkind = 'p' FROM pg_class WHERE oid = tree.oid))
        TABLE tree);
END $$;

-- Prepares and describes each table of a file that DDL on the relations $1 bears on, and unpublishes those that no file has
-- any more. Nothing here fails or holds up the statement: what is left undone, capture finds when it polls.
CREATE OR REPLACE FUNCTION trailhub.ddl_follow(oid[]) RETURNS void LANGUAGE plpgsql
    SET trailhub.is_preparing = on SET lock_timeout = 100 SET client_min_messages = error SET jit = off
    SET plan_cache_mode = force_generic_plan SET quote_all_identifiers = off SET standard_conforming_strings = on
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3
    SET bytea_output = hex SET lc_monetary = 'C' SET row_security = off
AS $$
DECLARE
    below oid[] := trailhub.ddl_below($1, false);
    covered text[] := '{}';
    bearing oid[];
    family oid[];
    fresh oid[];
    seen pg_snapshot := pg_current_snapshot();
    t record;
BEGIN
    -- An older snapshot does not show that a table is published which was made since. These functions use none.
    FOR t IN
        SELECT touched::regclass AS relation FROM unnest($1) AS touched, pg_identify_object('pg_class'::regclass, touched, 0) o
         WHERE CASE WHEN current_setting('transaction_isolation') <> 'read committed' AND o.type = 'table'
                    THEN NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = touched AND attnum = -1)
                         AND EXISTS (SELECT FROM trailhub.watched WHERE quote_ident(schema) = o.schema)
                         AND pg_get_replica_identity_index(touched) IS NULL END
    LOOP
        EXECUTE format('ALTER TABLE ONLY %s REPLICA IDENTITY FULL', t.relation);
    END LOOP;

    FOR t IN
        WITH RECURSIVE kin(oid) AS (
            SELECT unnest(below) UNION
            SELECT i.inhparent FROM kin, LATERAL (SELECT inhparent FROM pg_inherits WHERE inhrelid = kin.oid OFFSET 0) AS i)
        SELECT c.oid, n.nspname, c.relname, w.entry
          FROM kin, LATERAL (SELECT * FROM pg_class WHERE oid = kin.oid OFFSET 0) AS c
          JOIN pg_namespace n ON n.oid = c.relnamespace,
               LATERAL (SELECT e AS entry FROM trailhub.ddl_entries(n.nspname, c.relname, c.relispartition) e) AS w
         WHERE c.relkind IN ('r', 'p') AND c.relpersistence = 'p'
    LOOP
        family := trailhub.ddl_below(ARRAY[t.oid], true);
        bearing := ARRAY(SELECT unnest(family) INTERSECT SELECT unnest(below));
        -- A partition may be detached again before capture has seen it.
        IF (t.entry).guards THEN
            BEGIN
                INSERT INTO trailhub.claims SELECT (t.entry).source, unnest(bearing), (t.entry).schema, (t.entry).name
                    ON CONFLICT DO NOTHING;
            EXCEPTION WHEN OTHERS THEN
                RAISE LOG 'trailhub cannot claim %: %', t.oid::regclass, SQLERRM;
                SET LOCAL lock_timeout = 1;
            END;
        END IF;
        CONTINUE WHEN (t.entry).skip;
        covered := covered || ARRAY(SELECT concat((t.entry).publication, ' ', member) FROM unnest(bearing) AS member);
        fresh := '{}';
        BEGIN
            fresh := trailhub.ddl_prepare(t.entry, bearing);
        EXCEPTION WHEN OTHERS THEN
            RAISE LOG 'trailhub cannot prepare %: %', t.oid::regclass, SQLERRM;
            SET LOCAL lock_timeout = 1;
        END;
        BEGIN
            PERFORM trailhub.ddl_log((t.entry).publication, json_build_object(
                'author', pg_current_xact_id()::text::int8, 'horizon', pg_snapshot_xmax(seen)::text::int8,
                'open', ARRAY(SELECT pg_snapshot_xip(seen)::text::int8),
                'oid', t.oid::int8, 'schema', t.nspname, 'name', t.relname, 'qualifier', quote_ident(t.nspname),
                'quoted_name', quote_ident(t.relname), 'fresh', fresh::int8[],
                'version', current_setting('server_version_num')::int,
                'columns', trailhub.ddl_columns(ARRAY[t.oid]), 'structures', trailhub.ddl_structures(ARRAY[t.oid]),
                'leaves', trailhub.ddl_leaves(ARRAY[t.oid], (t.entry).publication),
                'unique_indexes', trailhub.ddl_unique_indexes(family),
                'column_definitions', trailhub.ddl_column_definitions(t.oid),
                'index_definitions', trailhub.ddl_index_definitions(t.oid), 'enums', trailhub.ddl_enums(ARRAY[t.oid]),
                'sequences', trailhub.ddl_sequences(ARRAY[t.oid], '{}', '{}')));
        EXCEPTION WHEN OTHERS THEN
            RAISE LOG 'trailhub cannot describe %: %', t.oid::regclass, SQLERRM;
            SET LOCAL lock_timeout = 1;
        END;
    END LOOP;
    FOR t IN
        SELECT r.prrelid, p.pubname
          FROM unnest(below) AS member(oid),
               LATERAL (SELECT * FROM pg_publication_rel WHERE prrelid = member.oid OFFSET 0) AS r
          JOIN pg_publication p ON p.oid = r.prpubid
         WHERE concat(p.pubname, ' ', member.oid) NOT IN (SELECT unnest(covered))
           AND member.oid <> 'trailhub.schema_changes'::regclass
           AND EXISTS (SELECT FROM trailhub.watched WHERE publication = p.pubname)
    LOOP
        EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', t.pubname, t.prrelid::regclass);
        PERFORM trailhub.ddl_log(t.pubname, json_build_object('oid', t.prrelid::int8,
                                                              'author', pg_current_xact_id()::text::int8));
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'trailhub cannot follow a schema change: %', SQLERRM;
END $$;

CREATE OR REPLACE FUNCTION trailhub.ddl_trigger() RETURNS event_trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    touched oid[];
    command record;
BEGIN
    IF current_setting('trailhub.is_preparing', true) = 'on' THEN
        RETURN;
    ELSIF tg_event = 'sql_drop' THEN
        -- The table of a dropped index or partition is no longer to be found, but this transaction has locked it.
        IF tg_tag <> 'ALTER TABLE' AND EXISTS (
            SELECT FROM pg_event_trigger_dropped_objects()
             WHERE NOT is_temporary AND object_type IN ('table', 'index', 'table column', 'table constraint', 'default value'))
        THEN
            touched := ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'
                                AND mode IN ('AccessExclusiveLock', 'ShareUpdateExclusiveLock'));
        END IF;
    ELSE
        FOR command IN SELECT classid, objid FROM pg_event_trigger_ddl_commands() WHERE schema_name IS DISTINCT FROM 'pg_temp'
        LOOP
            IF command.classid = 'pg_class'::regclass THEN
                touched := touched || coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = command.objid LIMIT 1), command.objid);
            ELSIF command.classid = 'pg_constraint'::regclass THEN
                touched := touched || (SELECT conrelid FROM pg_constraint WHERE oid = command.objid LIMIT 1);
            ELSIF command.classid IN ('pg_type'::regclass, 'pg_namespace'::regclass) THEN
                touched := touched || ARRAY(
                    WITH RECURSIVE dependent(class, oid) AS (
                        SELECT command.classid, command.objid UNION
                        SELECT next.* FROM dependent, LATERAL (
                            SELECT classid, objid FROM pg_depend
                             WHERE (refclassid, refobjid) = (class, dependent.oid) AND class <> 'pg_class'::regclass
                             UNION ALL
                            SELECT 'pg_type'::regclass::oid, reltype FROM pg_class
                             WHERE oid = dependent.oid AND class = 'pg_class'::regclass AND reltype <> 0) AS next)
                    SELECT oid FROM dependent WHERE class = 'pg_class'::regclass);
            END IF;
        END LOOP;
    END IF;
    IF cardinality(touched) > 0 THEN
        PERFORM trailhub.ddl_follow(touched);
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'trailhub cannot follow a schema change: %', SQLERRM;
END $$;
