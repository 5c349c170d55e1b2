-- Nested composites with dropped attributes and collations arrive intact, as do typed tables and a view's row type.
--- tables
public.keyed: {where: zone = spoke.zone}
public.keyless: {where: zone = spoke.zone}
public.typed: {where: zone = spoke.zone}
--- source
create schema other;
create type other."In ner" as (gone int, "a b" text collate "C", n numeric(5, 1));
alter type other."In ner" drop attribute gone;
create type shell as (one other."In ner", many other."In ner"[]);
create type hollow as ();
create type loose as (j json, p point);
create view seen as select 1 as n, 'x'::text as t;
create type form as (id int, zone text, s shell);
create table typed of form (primary key (id));
create table keyed (k other."In ner" primary key, zone text, s shell, h hollow, l loose, v seen);
insert into keyed values
    (row('a "b"', 1), 'n', row(row('', null), array[row('(', 2), null]::other."In ner"[]), row(),
     row('{"a": 1}', '(1,2)'), row(1, 'y')),
    (row(null, null), 's', row(null, null), null, row(null, null), null), (row('c', null), 's', null, null, null, null);
create table keyless as select * from keyed union all select * from keyed;
insert into typed select row_number() over (), zone, s from keyed;
--- changes
update keyed set h = row();
update keyed set zone = 'n', k.n = 9 where (k)."a b" = 'c';
delete from keyed where k is null;
update keyless set zone = 'n', v = row(2, null) where zone = 's';
delete from keyless where ctid = (select min(ctid) from keyless);
update typed set zone = 'n', s.one = row('z', 0);
--- check on postgres
select array_agg(attname::text order by attnum) = '{a b,n}' and bool_or(attcollation = '"C"'::regcollation)
  from pg_attribute where attrelid = 'other."In ner"'::regclass
