-- Ranges keep their subtype, its order, and the name of their multirange.
--- tables
public.keyed: {where: zone = spoke.zone}
public.keyless: {where: zone = spoke.zone}
--- source
create schema other;
create function gap(int, int) returns float8 immutable language sql as 'select $1 - $2';
create type hue as enum ('r', 'g', 'b');
create domain qty as int;
create type hues as range (subtype = hue, multirange_type_name = other."Many Hues");
create type band as range (subtype = float8, subtype_diff = float8mi);
create type steps as range (subtype = int, subtype_diff = gap);
create type amounts as range (subtype = qty);
create type words as range (subtype = text, collation = "C", subtype_opclass = text_pattern_ops);
create table keyed (h hues, m band_multirange, zone text, hs other."Many Hues"[], s steps[], a amounts, w words,
                    primary key (h, m));
insert into keyed values ('[r,b)', '{[1,2],(3,)}', 'n', array['{[r,r],[b,b]}'::other."Many Hues"], '{"(1,2]"}', '[1,2]',
                          '[B,"a b"]'), ('empty', '{}', 's', null, '{}', '(,)', 'empty');
create table keyless as select * from keyed union all select * from keyed;
--- changes
update keyed set a = '[5,6)';
update keyed set zone = 's', m = '{[0,0]}' where zone = 'n';
update keyless set zone = 'n';
delete from keyless where ctid = (select min(ctid) from keyless);
--- check on postgres
select opcname = 'text_pattern_ops' and rngcollation = '"C"'::regcollation
   and (select rngsubdiff = 'float8mi'::regproc from pg_range where rngtypid = 'band'::regtype)
  from pg_range join pg_opclass c on c.oid = rngsubopc where rngtypid = 'words'::regtype
