-- A column may have the row type of a table that is loaded earlier, later or not at all.
--- tables
public.a_early: {}
public.m_holder: {where: zone = spoke.zone}
public.z_late: {}
--- source
create extension pg_trgm;
create function private(int) returns int immutable language sql as 'select $1';
create type hue as enum ('r', 'g');
create table a_early (id int primary key, h hue);
create table never (id int not null, secret int generated always as (private(id)) stored);
create table z_late (id int primary key, t text, twice int generated always as (id * 2) stored, n never);
create index on z_late using gin (t gin_trgm_ops);
create table m_holder (id int primary key, zone text, e a_early, l z_late[], n never);
insert into a_early values (1, 'r');
insert into never values (4);
insert into z_late (id, t, n) select 2, 'two', n from never n;
insert into m_holder select 1, 'n', e, array[l], row(null, 7)::never from a_early e, z_late l;
--- changes
update m_holder set zone = 's', e.h = 'g';
insert into z_late (id) values (3);
update z_late set id = 5 where id = 2;
--- check on postgres
select (select count(*) = 2 from pg_index where indrelid = 'z_late'::regclass) and not exists (select from never)
   and array(select object_name::text from trailhub.created_objects where kind = 'row type') = '{never}'
--- refused on sqlite, mariadb
because: A generated column's expression is PostgreSQL's SQL, and before 18 the source does not send its values.
message: does not log its generated column twice
until: 17
tables:
  public.a_early: {}
  public.m_holder: {where: zone = spoke.zone}
  public.z_late: {exclude: [twice]}
