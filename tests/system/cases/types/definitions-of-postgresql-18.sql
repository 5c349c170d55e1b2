-- Virtual columns, temporal keys, built-in collations and a NOT NULL that is not valid reach a target of any version.
--- options
since: 18
--- tables
public.stay: {where: zone = spoke.zone}
public.line: {}
--- source
create extension btree_gist;
create collation simple (provider = builtin, locale = 'C.UTF-8');
create domain word as text collate pg_unicode_fast;
create table stay (room int, during int4range, zone text, guest text collate pg_c_utf8, note text collate simple, w word,
                   loud text generated always as (upper(guest)) stored, primary key (room, during without overlaps));
create unique index on stay (lower(guest));
insert into stay values (1, '[1,3)', 'n', 'é', null, 'ß'), (1, '[3,5)', 's', 'b', 'x', null);
alter table stay add constraint noted not null note not valid;
create table line (id int primary key, q int, twice int generated always as (q * 2) virtual);
insert into line values (1, 2);
--- changes
update stay set during = '[5,7)', zone = 'n' where zone = 's';
update stay set w = 'y' where note = 'x';
update line set q = 5;
--- check on postgres
select exists (select from pg_indexes where tablename = 'stay' and indexdef like '%btree (room, during)')
   and (attgenerated = 'v') = (current_setting('server_version_num')::int >= 180000)
  from pg_attribute where attrelid = 'line'::regclass and attname = 'twice'
--- refused on sqlite, mariadb
because: A generated column's expression is PostgreSQL's SQL, and the source does not send a virtual one's values.
message: does not log its generated column twice
tables:
  public.stay: {where: zone = spoke.zone}
  public.line: {exclude: [twice]}
