-- The extensions that columns, indexes and generation expressions need are created, each in the source's schema.
--- tables
public.keyed: {where: zone = spoke.zone}
public.keyless: {where: zone = spoke.zone}
--- source
create schema "Ext s";
create extension citext; create extension hstore schema "Ext s"; create extension ltree; create extension pg_trgm;
create extension btree_gist; create extension earthdistance cascade; create extension isn;
create extension fuzzystrmatch; create extension tablefunc;
create table keyed (name citext, path ltree, zone text, h "Ext s".hstore, hs "Ext s".hstore[], e earth, book isbn13,
                    n int, during int4range, sound text generated always as (soundex(zone)) stored,
                    primary key (name, path), exclude using gist (n with =, during with &&));
create index on keyed using gin (zone gin_trgm_ops);
insert into keyed values
    ('Ann', 'a.b', 'n', 'k=>"v w", z=>NULL', '{a=>1}', ll_to_earth(1, 2), '978-0-393-04002-9', 1, '[1,5)'),
    ('bob', 'c', 's', '', null, null, null, 1, '[5,9)');
create table keyless as select name, path, zone, h, hs, e, book from keyed;
insert into keyless select upper(name), path, zone, h, hs, e, book from keyless;
--- changes
update keyed set name = 'ANN' where name = 'ann';
update keyed set h = 'a=>b';
update keyed set zone = 'n' where name = 'BOB';
delete from keyless where name::text = 'ANN';
update keyless set zone = 'n';
--- check on postgres
select array(select object_name::text from trailhub.created_objects where kind = 'extension' order by 1)
       = '{btree_gist,citext,cube,earthdistance,fuzzystrmatch,hstore,isn,ltree,pg_trgm}'
   and (select count(*) = 3 from pg_index where indrelid = 'keyed'::regclass)
--- refused on sqlite, mariadb
because: A generated column's expression is PostgreSQL's SQL, and before 18 the source does not send its values.
message: does not log its generated column sound
until: 17
tables:
  public.keyed: {where: zone = spoke.zone, exclude: [sound]}
  public.keyless: {where: zone = spoke.zone}
