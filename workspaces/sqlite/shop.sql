-- The start state: a small flour shop, with NULLs, ties and non-ASCII text for the grains to meet.
begin;

create table customers (
  id integer primary key,
  name text not null unique,
  city text,
  joined text not null default '2024-01-01',
  referrer integer references customers
);
insert into customers values
  (1, 'Ash Bakery', 'Leeds', '2021-03-14', null),
  (2, 'Birch Café', 'Lyon', '2022-07-01', 1),
  (3, 'Cedar Deli', 'Leeds', '2022-12-31', 1),
  (4, 'elm kitchen', null, '2023-02-28', 2),
  (5, '楓パン', 'Kyoto', '2024-02-29', null);

create table products (
  id integer primary key,
  name text not null unique,
  kind text not null,
  price real not null check (price > 0),
  stock integer not null default 0,
  details text
);
insert into products values
  (1, 'white flour', 'flour', 1.2, 500, '{"kg":1,"tags":["wheat","fine"]}'),
  (2, 'rye flour', 'flour', 1.85, 120, '{"kg":1,"tags":["rye"],"organic":true}'),
  (3, 'spelt flour', 'flour', 2.675, 0, '{"kg":0.5,"tags":["wheat","old"]}'),
  (4, 'rolled oats', 'cereal', 1.85, 80, '{"kg":2,"tags":[]}'),
  (5, 'bran', 'cereal', 0.6, 7, null),
  (6, 'sieve', 'tool', 12.5, 3, '{"size":{"cm":20,"mesh":40}}');

create table orders (
  id integer primary key autoincrement,
  customer integer not null references customers on delete cascade,
  product integer not null references products,
  quantity integer not null,
  placed text not null
);
create index orders_by_customer on orders (customer, placed);
insert into orders (customer, product, quantity, placed) values
  (1, 1, 40, '2024-01-05 08:30:00'),
  (1, 2, 10, '2024-01-05 08:31:00'),
  (2, 1, 15, '2024-01-20 14:00:00'),
  (3, 4, 10, '2024-02-02 09:15:00'),
  (2, 3, 6, '2024-02-29 23:59:59'),
  (1, 6, 1, '2024-03-01 00:00:00'),
  (5, 1, 25, '2024-03-17 11:45:00'),
  (3, 2, 10, '2024-03-30 16:20:00');

create table price_log (product integer, old_price real, new_price real);
create trigger log_price after update of price on products begin
  insert into price_log values (new.id, old.price, new.price);
end;

create table settings (key text primary key, value any) strict, without rowid;
insert into settings values ('currency', 'EUR'), ('tax', 0.2), ('logo', x'89504e47');

create view sales as
  select orders.id, customers.name as customer, products.name as product, quantity * price as total
  from orders join customers on customers.id = customer join products on products.id = product;

commit;
