-- A wider column takes over a key and its sequence, and the narrow one is dropped.
--- options
polling_loads: [public.ticket]
--- tables
public.ticket: {where: zone = spoke.zone}
--- source
create table ticket (id serial primary key, zone text);
insert into ticket (zone) values ('n'), ('s');
--- changes
alter table ticket add big bigint;
update ticket set big = id;
create unique index concurrently on ticket (big);
begin;
alter table ticket drop constraint ticket_pkey, alter id drop default, alter id drop not null;
alter table ticket rename id to small;
alter table ticket rename big to id;
alter table ticket add primary key using index ticket_big_idx, alter id set default nextval('ticket_id_seq');
alter sequence ticket_id_seq as bigint owned by ticket.id;
commit;
alter table ticket drop small;
select setval('ticket_id_seq', 3000000000);
insert into ticket (zone) values ('n');
--- check on postgres
select nextval(pg_get_serial_sequence('ticket', 'id')) = 3000000002
--- options on sqlite, mariadb
# Another key needs a new table there.
loads: [public.ticket]
