-- Rows come and go with the children of a table, and a column brings along what a child had under its name.
--- options
loads: [public.joined, public.parted, public.dropped, public.emptied, public.merged]
--- tables
public.joined: {where: zone = spoke.zone}
public.parted: {where: zone = spoke.zone}
public.dropped: {where: zone = spoke.zone}
public.emptied: {where: zone = spoke.zone}
public.merged: {where: zone = spoke.zone}
--- source
create schema part;
select format($$create table %1$I (id int primary key, zone text); insert into %1$I values (1, 'n'), (2, 's');
                create table part.%1$I (own text) inherits (%1$I);
                insert into part.%1$I values (1, 'n', 'a'), (3, 's', 'b')$$, name)
  from unnest('{joined, parted, dropped, emptied, merged}'::text[]) as name \gexec
alter table part.joined no inherit joined;
--- changes
alter table part.joined inherit joined;
update joined set zone = 's' where id = 1;
alter table part.parted no inherit parted;
update part.parted set zone = 's';
drop table part.dropped;
truncate part.emptied;
insert into part.emptied values (4, 'n');
alter table merged add own text default 'c';
