-- The event triggers run while the application holds its locks. So they do only what cannot wait for capture's poll, and their
-- cost depends on what the statement changes, not on the size of the catalog. They never make a statement fail or wait.
--
-- A STABLE function here sees the catalog as it was before the statement. A VOLATILE one sees it as it is now.

-- The labels of the enum $1, as column_enums.sql gives those of a column.
CREATE FUNCTION trailhub.ddl_labels(oid) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT json_agg(ROW(0, 0, true, $1, (SELECT nspname FROM pg_namespace WHERE oid = t.typnamespace), t.typname,
                                format_type($1, NULL), enumlabel, convert_to(enumlabel, getdatabaseencoding()), e.oid,
                                e.xmin)::text ORDER BY enumsortorder)
              FROM pg_enum e, pg_type t WHERE enumtypid = $1 AND t.oid = $1);
END $$;

-- Writes an event if the labels of the type $1 are no longer $2. Returns whether it did.
CREATE FUNCTION trailhub.ddl_follow_labels(oid, json) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    labels json := trailhub.ddl_labels($1);
BEGIN
    IF NOT EXISTS (SELECT FROM pg_enum WHERE enumtypid = $1 AND age(xmin) <= 0) OR labels::text = $2::text THEN
        RETURN false;
    END IF;
    PERFORM trailhub.ddl_announce(json_build_object('event', 'labels', 'type', $1::int8, 'enums', labels, 'former_enums', $2,
                                                    'isolation', current_setting('transaction_isolation')));
    RETURN true;
END $$;

-- The tables that depend on the type or schema $2 of the catalog $1. NULL if there are many: the poll then finds the change.
CREATE FUNCTION trailhub.ddl_dependents(oid, oid) RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
    relations oid[] := ARRAY(
        WITH RECURSIVE dependent(class, oid) AS (
            SELECT $1, $2 UNION
            SELECT next.* FROM dependent, LATERAL (
                SELECT classid, objid FROM pg_depend
                 WHERE (refclassid, refobjid) = (class, dependent.oid) AND class <> 'pg_class'::regclass
                 UNION ALL
                SELECT 'pg_type'::regclass::oid, reltype FROM pg_class
                 WHERE oid = dependent.oid AND class = 'pg_class'::regclass AND reltype <> 0) AS next)
        SELECT oid FROM dependent
         WHERE class = 'pg_class'::regclass AND (SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = dependent.oid) LIMIT 21);
BEGIN
    RETURN CASE WHEN cardinality(relations) <= 20 THEN relations END;
END $$;

-- Whether a visible row with that xmin was written by this transaction.
CREATE FUNCTION trailhub.ddl_is_own(xid) RETURNS boolean LANGUAGE sql AS $$
    SELECT pg_xact_status((pg_current_xact_id()::text::int8 + age(pg_current_xact_id()::xid) - age($1))::text::xid8) = 'in progress'
$$;

-- For ALTER TABLE on the table $1, whose partitions were $2. Returns the partition that was attached or detached, or else the
-- table.
CREATE FUNCTION trailhub.ddl_altered(oid, oid[]) RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
    present oid[] := ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = $1);
    moved oid[] := ARRAY(
        SELECT oid FROM (SELECT oid FROM unnest(present || $2) AS oid GROUP BY oid HAVING count(*) = 1) AS differing
         -- A statement that has waited for its lock also alters the partitions that were made meanwhile.
         WHERE trailhub.ddl_is_own(coalesce((SELECT xmin FROM pg_inherits WHERE inhrelid = differing.oid AND inhparent = $1),
                                            (SELECT xmin FROM pg_class WHERE oid = differing.oid))));
BEGIN
    -- DETACH CONCURRENTLY ends under a new snapshot. It holds an exclusive lock on what it detaches, but not on the table.
    IF cardinality(moved) = 0 THEN
        moved := (SELECT array_agg(relation) FILTER (WHERE (SELECT relkind IN ('r', 'p') AND NOT relispartition FROM pg_class WHERE oid = relation))
                    FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'AccessExclusiveLock'
                  HAVING NOT bool_or(relation = $1));
    END IF;
    -- Under an older snapshot, the difference may be the work of another transaction.
    IF cardinality(moved) IS DISTINCT FROM 1 THEN
        RETURN ARRAY[$1];
    ELSIF moved[1] <> ALL (present) THEN
        PERFORM trailhub.ddl_announce(json_build_object('event', 'detached', 'relations', trailhub.ddl_below(moved)::int8[],
                                                        'tables', ARRAY(SELECT relation::int8 FROM trailhub.ddl_above(ARRAY[$1], NULL))));
    END IF;
    RETURN moved;
END $$;

-- For a command on the table $1, whose parents were $2. Writes an event for the parents that it has left.
CREATE FUNCTION trailhub.ddl_follow_parents(oid, oid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    former oid[] := ARRAY(SELECT unnest($2) EXCEPT SELECT inhparent FROM pg_inherits WHERE inhrelid = $1);
BEGIN
    IF cardinality(former) > 0 THEN
        PERFORM trailhub.ddl_announce(json_build_object('event', 'detached', 'relations', trailhub.ddl_below(ARRAY[$1])::int8[],
                                                        'tables', ARRAY(SELECT relation::int8 FROM trailhub.ddl_above(former, NULL))));
    END IF;
END $$;

-- Our tables whose updates would fail because of another publication. If $1 is a row of pg_publication_rel, only its tables.
CREATE FUNCTION trailhub.ddl_rivalled(oid) RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
    named oid[];
BEGIN
    IF $1 IS NOT NULL THEN
        named := trailhub.ddl_below(ARRAY(SELECT prrelid FROM pg_publication_rel WHERE oid = $1));
    END IF;
    RETURN ARRAY(
        SELECT DISTINCT coalesce(pg_partition_root(leaf), leaf)::oid
          FROM trailhub.ddl_watched() w,
               json_array_elements_text(trailhub.ddl_full_obstacles(ARRAY(
                   SELECT oid FROM unnest(coalesce(named, ARRAY(SELECT prrelid FROM pg_publication_rel WHERE prpubid = (
                                              SELECT oid FROM pg_publication WHERE pubname = w.publication)))) AS t(oid)
                    WHERE (SELECT relreplident = 'f' FROM pg_class WHERE oid = t.oid)), w.publication)) AS obstacle,
               CAST(substring(obstacle FROM '\d+') AS oid) AS leaf);
END $$;

-- The relations that a command on the object $2 of the catalog $1 affects.
CREATE FUNCTION trailhub.ddl_touched(oid, oid) RETURNS oid[] LANGUAGE plpgsql AS $$
BEGIN
    IF $1 = 'pg_class'::regclass THEN
        RETURN ARRAY[coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = $2), $2)];
    ELSIF $1 = 'pg_constraint'::regclass THEN
        RETURN ARRAY(SELECT conrelid FROM pg_constraint WHERE oid = $2);
    ELSIF $1 = 'pg_policy'::regclass THEN
        RETURN ARRAY(SELECT polrelid FROM pg_policy WHERE oid = $2);
    ELSIF $1 IN ('pg_type'::regclass, 'pg_namespace'::regclass) THEN
        RETURN trailhub.ddl_dependents($1, $2);
    ELSIF starts_with($1::regclass::text, 'pg_publication') AND current_setting('server_version_num')::int >= 150000 THEN
        RETURN trailhub.ddl_rivalled(CASE WHEN $1 = 'pg_publication_rel'::regclass THEN $2 END);
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION trailhub.ddl_after_command() RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    touched oid[];
    command record;
BEGIN
    FOR command IN SELECT classid, objid FROM pg_event_trigger_ddl_commands() WHERE schema_name IS DISTINCT FROM 'pg_temp' LOOP
        IF command.classid = 'pg_type'::regclass THEN
            CONTINUE WHEN trailhub.ddl_follow_labels(command.objid, trailhub.ddl_labels(command.objid));
        ELSIF (SELECT relkind = 'p' FROM pg_class WHERE oid = command.objid AND command.classid = 'pg_class'::regclass) THEN
            touched := touched || trailhub.ddl_altered(command.objid, ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = command.objid));
            CONTINUE;
        ELSIF command.classid = 'pg_class'::regclass AND EXISTS (SELECT FROM pg_inherits WHERE inhrelid = command.objid) THEN
            PERFORM trailhub.ddl_follow_parents(command.objid, ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = command.objid));
        END IF;
        touched := touched || trailhub.ddl_touched(command.classid, command.objid);
    END LOOP;
    RETURN touched || trailhub.ddl_made_way();
END $$;

-- Writes an event for the dropped tables, and for the dropped indexes that were no key. Returns the tables that lost anything
-- else.
CREATE FUNCTION trailhub.ddl_after_drop() RETURNS oid[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    tables oid[] := ARRAY(SELECT objid FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table' AND NOT is_temporary);
    indexes oid[];
    touched oid[];
BEGIN
    SELECT array_agg(objid) FILTER (WHERE is_plain_index), array_agg(DISTINCT relation) FILTER (WHERE is_plain_index IS NOT true)
      INTO indexes, touched
      FROM pg_event_trigger_dropped_objects(),
           LATERAL (SELECT NOT (indisunique AND indpred IS NULL AND indexprs IS NULL), indrelid FROM pg_index
                     WHERE indexrelid = objid AND object_type = 'index'
                     UNION ALL SELECT NULL, CASE object_type
                         WHEN 'table column' THEN objid
                         WHEN 'table constraint' THEN (SELECT conrelid FROM pg_constraint WHERE oid = objid)
                         WHEN 'policy' THEN (SELECT polrelid FROM pg_policy WHERE oid = objid)
                         WHEN 'default value' THEN (SELECT adrelid FROM pg_attrdef WHERE oid = objid) END
                     LIMIT 1) AS owner(is_plain_index, relation)
     WHERE NOT is_temporary AND object_type IN ('index', 'table column', 'table constraint', 'policy', 'default value')
       AND (relation IS NULL OR relation NOT IN (SELECT unnest(tables)));
    IF cardinality(tables) > 0 OR indexes IS NOT NULL THEN
        PERFORM trailhub.ddl_announce(json_build_object('event', 'dropped', 'relations', tables::int8[], 'indexes', indexes::int8[]));
    END IF;
    -- After DROP INDEX CONCURRENTLY, the snapshot does not show the index. Its table is one that this transaction has locked.
    IF array_position(touched, NULL) > 0 THEN
        RETURN ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'
                        AND mode IN ('AccessExclusiveLock', 'ShareUpdateExclusiveLock'));
    END IF;
    RETURN touched;
END $$;

-- Without the three planner settings, a query's plan would depend on statistics that a catalog often lacks.
CREATE FUNCTION trailhub.ddl_handle(event text) RETURNS void LANGUAGE plpgsql STABLE
    SET lock_timeout = 100 SET client_min_messages = error SET jit = off
    SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
    SET enable_indexscan = on SET enable_nestloop = on SET max_parallel_workers_per_gather = 0
    SET plan_cache_mode = force_generic_plan SET quote_all_identifiers = off SET standard_conforming_strings = on
    SET DateStyle = 'ISO, YMD' SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3
    SET bytea_output = hex SET lc_monetary = 'C' SET row_security = off
AS $$
DECLARE
    touched oid[];
BEGIN
    IF event = 'sql_drop' THEN
        touched := trailhub.ddl_after_drop();
    ELSIF event = 'ddl_command_end' THEN
        touched := trailhub.ddl_after_command();
    ELSIF pg_event_trigger_table_rewrite_reason() <> 8 THEN -- another access method keeps the values
        PERFORM trailhub.ddl_announce(json_build_object('event', 'rewritten', 'oid', pg_event_trigger_table_rewrite_oid()::int8));
    END IF;
    IF cardinality(touched) > 0 THEN
        PERFORM trailhub.ddl_follow(touched);
    END IF;
END $$;

CREATE FUNCTION trailhub.ddl_trigger() RETURNS event_trigger LANGUAGE plpgsql STABLE
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    -- What ALTER TABLE drops is handled at the end of that command.
    IF current_setting('trailhub.is_preparing', true) IS DISTINCT FROM 'on' AND (tg_event, tg_tag) <> ('sql_drop', 'ALTER TABLE') THEN
        -- Only a superuser may give a function a SET clause for this. After an error, the rollback resets it.
        PERFORM set_config('trailhub.is_preparing', 'on', true);
        PERFORM trailhub.ddl_handle(tg_event);
        PERFORM set_config('trailhub.is_preparing', '', true);
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'trailhub cannot log a schema change: %', SQLERRM;
END $$;

CREATE EVENT TRIGGER trailhub_ddl ON ddl_command_end
    WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'ALTER TABLE', 'CREATE INDEX', 'ALTER INDEX', 'ALTER TYPE',
                 'CREATE SCHEMA', 'ALTER SCHEMA', 'CREATE POLICY', 'ALTER POLICY', 'CREATE PUBLICATION', 'ALTER PUBLICATION')
    EXECUTE FUNCTION trailhub.ddl_trigger();
CREATE EVENT TRIGGER trailhub_drop ON sql_drop EXECUTE FUNCTION trailhub.ddl_trigger();
CREATE EVENT TRIGGER trailhub_rewrite ON table_rewrite EXECUTE FUNCTION trailhub.ddl_trigger();
ALTER EVENT TRIGGER trailhub_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER trailhub_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER trailhub_rewrite ENABLE ALWAYS;
