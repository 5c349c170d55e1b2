-- An extension that the target has in another schema serves indexes, expressions and attributes from there.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create extension pg_trgm; create extension hstore; create extension fuzzystrmatch;
create type tagged as (tags hstore, more hstore[]);
create table t (id int primary key, zone text, v tagged,
                sound text generated always as (soundex(zone) || ' public.soundex(') stored,
                tag text generated always as ((v).tags -> 'a') stored);
create index on t using gin (zone gin_trgm_ops);
insert into t values (1, 'n', row('a=>1', '{b=>2}'));
--- target on postgres
create schema "Ext";
create extension pg_trgm schema "Ext"; create extension hstore schema "Ext";
create extension fuzzystrmatch schema "Ext";
--- changes
insert into t values (2, 's', row('a=>3', null));
update t set zone = 's';
--- check on postgres
-- Before 18 the rows are exact only if the target generates both columns. From 18 on it writes the source's values.
select count(*) = 2 from pg_index where indrelid = 't'::regclass
--- refused on sqlite, mariadb
because: A generated column's expression is PostgreSQL's SQL, and before 18 the source does not send its values.
message: does not log its generated column sound
until: 17
tables:
  public.t: {where: zone = spoke.zone, exclude: [sound, tag]}
