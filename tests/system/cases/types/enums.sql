-- Enums keep their odd labels and their order, as keys, in arrays and in keyless tables.
--- tables
public.keyed: {where: zone = spoke.zone}
public.keyless: {where: zone = spoke.zone}
--- source
create schema "a.b";
create type "a.b"."It's ""x""" as enum ('z', '', 'it''s, "odd"', 'NULL', E'two\nlines\\', 'é');
alter type "a.b"."It's ""x""" add value 'first' before 'z';
create type nothing as enum ();
create table keyed (e "a.b"."It's ""x""" primary key, zone text, es "a.b"."It's ""x"""[], n nothing);
insert into keyed select e, 'n', array[e, null] from unnest(enum_range(null::"a.b"."It's ""x""")) e;
create table keyless as select * from keyed union all select * from keyed;
--- changes
update keyed set zone = 's' where e < 'NULL';
delete from keyed where e = '';
update keyed set e = '', es = es || e where e = 'é';
update keyless set zone = 's' where e > 'z';
delete from keyless where ctid = (select min(ctid) from keyless where e = 'NULL');
--- check on postgres
select enum_range(null::"a.b"."It's ""x""")::text[]
       = array['first', 'z', '', 'it''s, "odd"', 'NULL', E'two\nlines\\', 'é']
   and (select count(*) = 3 from trailhub.created_objects where kind in ('type', 'schema'))
