-- PostgreSQL refuses three statements on a table that is in our publication: SET UNLOGGED, SET EXPRESSION of a virtual column,
-- and a dump's ALTER PUBLICATION ... ADD TABLE once the trigger has published the restored table. So the table is unpublished
-- just before. No function tells what a command will do before it runs, so this reads the command's text. A table that is
-- unpublished needlessly is published again at the end of the command, and then copied again.

-- The relation that the name $2 refers to under the search path $1.
CREATE FUNCTION trailhub.ddl_resolve(text, text) RETURNS oid LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_catalog.set_config('search_path', $1, true);
    RETURN pg_catalog.to_regclass($2);
END $$;

-- `context` has the text of a statement that a function runs.
CREATE FUNCTION trailhub.ddl_make_way(tag text, context text, path text) RETURNS void LANGUAGE plpgsql
    SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET jit = off
AS $$
DECLARE
    identifier constant text := '(?:"(?:[^"]|"")+"|[^\s".;,()*]+)';
    table_name constant text := format('(?:only\s+)?(%1$s(?:\s*\.\s*%1$s)?)', identifier);
    statement text := CASE WHEN strpos(context, E'\n') > 0 THEN context ELSE current_query() END;
    caller name := coalesce(nullif(current_setting('role'), 'none'), session_user);
    t record;
BEGIN
    IF statement !~* (CASE tag WHEN 'ALTER TABLE' THEN 'unlogged|expression' ELSE 'trailhub_' END)
       OR current_setting('transaction_read_only')::bool THEN
        RETURN;
    END IF;
    FOR t IN
        SELECT DISTINCT p.pubname, c.oid::regclass AS relation
          FROM regexp_matches(statement, CASE tag
                   WHEN 'ALTER TABLE' THEN '()\malter\s+table\s+(?:if\s+exists\s+)?' || table_name || '(?:\s[^;]*)?\sset\s+(unlogged|expression)\M'
                   ELSE '\malter\s+publication\s+"?(\w+)"?\s+add\s+table\s+' || table_name END, 'gi') AS hit,
               trailhub.ddl_resolve(regexp_replace(path, '"?\$user"?', replace(quote_ident(caller), '\', '\\')), hit[2]) AS named,
               unnest(CASE WHEN lower(hit[3]) IS DISTINCT FROM 'expression' THEN ARRAY[named]
                           WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = named AND attgenerated = 'v')
                           THEN trailhub.ddl_below(ARRAY[named]) END) AS member
          JOIN pg_class c ON c.oid = member JOIN pg_publication_rel r ON r.prrelid = c.oid JOIN pg_publication p ON p.oid = r.prpubid
         WHERE hit[1] IN ('', p.pubname) AND p.pubname IN (SELECT publication FROM trailhub.ddl_watched())
           AND pg_has_role(caller, c.relowner, 'USAGE')
    LOOP
        EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', t.pubname, t.relation);
        PERFORM trailhub.ddl_log(t.pubname, json_build_object('oid', t.relation::oid::int8)),
                set_config('trailhub.made_way', concat_ws(',', nullif(current_setting('trailhub.made_way', true), ''), t.relation::oid), true);
    END LOOP;
END $$;

-- The tables that were unpublished for the command that has just ended.
CREATE FUNCTION trailhub.ddl_made_way() RETURNS oid[] LANGUAGE plpgsql AS $$
DECLARE
    relations oid[] := string_to_array(current_setting('trailhub.made_way', true), ',');
BEGIN
    PERFORM set_config('trailhub.made_way', '', true);
    RETURN relations;
END $$;

-- This runs with the caller's search path. So every name in it must have its schema, and it must use no operator.
CREATE FUNCTION trailhub.ddl_start_trigger() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    context pg_catalog.text;
BEGIN
    GET DIAGNOSTICS context = PG_CONTEXT;
    IF pg_catalog.texteq(pg_catalog.current_setting('trailhub.is_preparing', true), 'on') IS NOT TRUE THEN
        PERFORM pg_catalog.set_config('trailhub.is_preparing', 'on', true);
        PERFORM trailhub.ddl_make_way(tg_tag, context, pg_catalog.current_setting('search_path'));
        PERFORM pg_catalog.set_config('trailhub.is_preparing', '', true);
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'trailhub cannot unpublish a table before a statement: %', SQLERRM;
END $$;

CREATE EVENT TRIGGER trailhub_start ON ddl_command_start WHEN TAG IN ('ALTER TABLE', 'ALTER PUBLICATION')
    EXECUTE FUNCTION trailhub.ddl_start_trigger();
ALTER EVENT TRIGGER trailhub_start ENABLE ALWAYS;
