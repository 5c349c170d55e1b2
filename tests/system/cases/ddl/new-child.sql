-- A table gains its first child and another, and keeps its columns, without a load unless it lacked FULL.
--- options
loads: [public.whole]
polling_loads: [public.call]
--- tables
public.call: {where: id % 2 = spoke.shard}
public.whole: {}
--- source
create table call (id int primary key, zone text not null);
insert into call values (1, 'n');
create table whole (id int primary key, n int);
insert into whole values (1, 1);
--- changes
create table whole_more () inherits (whole);
insert into whole_more values (1, 2);
update whole set n = n + 10;
create table call_feb () inherits (call);
insert into call_feb values (1, 'n'), (2, 's');
update only call set zone = 'x';
create table call_mar (more int) inherits (call);
insert into call_mar values (1, 's', 0);
alter table call add n int default 7;
alter table call rename zone to area;
update call set n = 8 where area = 's';
--- options on sqlite, mariadb
# With a child, the key is no longer unique. That needs a new table there.
loads: [public.whole, public.call]
