-- Rows are found by the key's own index, in its order and direction, when other indexes have its columns too.
--- tables
public.stock: {where: zone = spoke.zone}
--- source
create table stock (shelf int, zone text, code text, qty int, primary key (shelf, code));
insert into stock select g % 3, (array['n', 's'])[g % 2 + 1], 'c' || g, 0 from generate_series(1, 200) g;
--- target on postgres
create table stock (shelf int not null, zone text, code text not null, qty int);
create unique index on stock (code text_pattern_ops desc, shelf);
create index on stock (shelf);
--- target on sqlite
create table stock (shelf int not null, zone text, code text not null, qty int);
create unique index by_code on stock (code desc, shelf);
create index by_shelf on stock (shelf);
--- target on mariadb
create table stock (shelf int not null, zone text, code varchar(20) collate utf8mb4_nopad_bin not null, qty int,
  unique (code desc, shelf), index (shelf)) charset utf8mb4;
--- target on mysql
create table stock (shelf int not null, zone text, code varchar(20) collate utf8mb4_0900_bin not null, qty int,
  unique (code desc, shelf), index (shelf)) charset utf8mb4;
--- changes
update stock set qty = 1 where shelf = 1;
update stock set shelf = 7 where code like 'c1_';
delete from stock where shelf = 2;
