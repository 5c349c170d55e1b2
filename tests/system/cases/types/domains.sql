-- Domains are created without the constraints that the source's own values may break, or that need its functions.
--- tables
public.keyed: {where: zone = spoke.zone}
public.keyless: {where: zone = spoke.zone}
--- source
create function is_fine(int) returns bool language sql as 'select $1 <> 13';
create type hue as enum ('r', 'g');
create type pair as (a int, h hue);
create domain qty as int check (is_fine(value));
create domain small as qty;
create domain smalls as small[];
create domain tint as hue;
create domain shade as tint not null;
create domain duo as pair;
create domain code as varchar(3) collate "C" default 'abc';
create domain price as numeric(6, 2);
create table keyed (s shade, d duo, a smalls, zone text, q small, c code, cs code[], p price, gone shade,
                    primary key (s, d, a));
insert into keyed values ('r', row(1, 'g'), '{1,2}', 'n', -5, 'ab', '{a,NULL}', 1.5, (select s from keyed where false)),
                         ('g', row(2, null), '{}', 's', 7, null, null, null, 'r');
create table keyless as select * from keyed union all select * from keyed;
alter domain small add check (value > 0) not valid;
--- changes
update keyed set zone = case zone when 'n' then 's' else 'n' end;
update keyed set c = 'x', d = row(3, 'r') where q = 7;
update keyed set p = 2 where q = -5;
update keyless set zone = 's', p = 3;
delete from keyless where ctid = (select min(ctid) from keyless);
--- check on postgres
select format_type(typbasetype, typtypmod) = 'character varying(3)' and typcollation = '"C"'::regcollation
   and (select typbasetype = 'qty'::regtype from pg_type where oid = 'small'::regtype)
  from pg_type where oid = 'code'::regtype
