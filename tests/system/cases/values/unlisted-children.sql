-- A child that has no entry is part of its table, whatever its columns, and need not obey that one's key.
--- tables
public.call: {where: zone = spoke.zone}
public.listed: {where: zone = spoke.zone}
public.skipped: {skip: true}
--- source
create table call (id int primary key, zone text, n int, note text, unique (zone, n));
create table plain () inherits (call);
create table wide (more json, note text, n int, gone int, zone text, id int not null);
alter table wide drop gone, inherit call;
create table diamond (most text) inherits (plain, wide);
create table listed () inherits (call);
create table below_listed () inherits (listed);
create table skipped () inherits (call);
insert into call values (1, 'n', 1), (2, 's', 2);
insert into plain values (1, 'n', 1), (3, 'n', 3);
insert into wide (id, zone, n, more) values (1, 'n', 1, '{}'), (4, 's', 4, '[]');
insert into diamond (id, zone, n, note) select 1, 's', 5, string_agg(md5(g::text), '') from generate_series(1, 300) g;
insert into listed values (6, 'n', 6);
insert into below_listed values (7, 'n', 7);
insert into skipped values (8, 'n', 8);
--- changes
update only plain set n = 10 where id = 1;
update wide set more = '[1]';
update diamond set zone = 'n';
delete from only call where id = 1;
insert into wide (id, zone, n) values (2, 's', 2), (2, 's', 2);
update call set zone = 's' where id in (3, 7, 8);
delete from only wide where id = 4;
