-- A replica of the shop's orders, with made-up rows.
CREATE TABLE orders (order_no TEXT PRIMARY KEY, status TEXT, amount REAL, weight_g REAL);
INSERT INTO orders VALUES
  ('SO-1041', 'delivered', 18.00, 250),
  ('SO-1042', 'shipped', 129.50, 2267.96185),
  ('SO-1043', 'packed', 740.25, 12400);
