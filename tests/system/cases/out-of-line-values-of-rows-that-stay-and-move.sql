-- An update that leaves a row on its spoke carries no unchanged out-of-line value, beside others in one batch that do.
--- tables
public.t: {where: "zone = spoke.zone and left(tag, 1) = 't'"}
--- source
create table t(id int primary key, zone text, tag text, a text, n int);
alter table t alter a set storage external, alter tag set storage external;
insert into t select g, 'n', repeat('t', 9000), repeat(g::text, 9000), 0 from generate_series(1, 6) g;
--- changes
update t set n = 1;
update t set a = repeat('new', 9000) where id = 1;
update t set a = null where id = 2;
update t set zone = 's' where id = 3;
update t set n = 2 where id < 5;
update t set id = 9 where id = 4;
update t set tag = 'x' where id = 5;
update t set tag = 't' where id = 5;
