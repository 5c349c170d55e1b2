-- The target's own types are used where they hold the source's values: under other OIDs, wider, or with more labels.
-- A type that an existing table does not use is neither created nor compared.
--- tables
public.paint: {where: zone = spoke.zone}
public.created: {where: zone = spoke.zone}
--- source
create type hue as enum ('r', 'g');
create domain qty as int;
create type swatch as (h hue, q qty, name varchar(5));
create type mood as enum ('calm');
create type grade as enum ('a');
create table paint (id int primary key, zone text, hs hue[], s swatch, q qty, m mood, g grade);
create table created (s swatch primary key, zone text, ss swatch[]);
insert into paint values (1, 'n', '{r,g}', ('r', 2, 'abc'), 3, 'calm', 'a');
insert into created select s, zone, array[s] from paint;
--- target on postgres
create type grade as (unrelated int);
create domain qty as bigint;
create type hue as enum ('b', 'g', 'r');
create type swatch as (gone int, h hue, q bigint, name varchar(9));
alter type swatch drop attribute gone;
create table paint (id bigint primary key, zone text, hs hue[], s swatch, q qty, m text, g text);
--- changes
insert into paint values (2, 's', '{g}', ('g', null, ''), null, null, null);
update paint set s.q = 5, zone = 's';
update created set s.h = 'g';
--- check on postgres
select to_regtype('mood') is null and not exists (select from trailhub.created_objects where kind = 'type')
