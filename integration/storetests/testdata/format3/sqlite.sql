-- Storage format 3: the one table that differs from format 2, as the store wrote it. Every release must open it,
-- so never edit this file.

CREATE TABLE id_gapless (
  counter TEXT NOT NULL,
  last_number INTEGER NOT NULL,
  PRIMARY KEY (counter)
);
INSERT INTO id_gapless (counter, last_number) VALUES ('#biz,invoice,table,credits', 1);
INSERT INTO id_gapless (counter, last_number) VALUES ('#biz,invoice,table,invoices', 1);
INSERT INTO id_gapless (counter, last_number) VALUES ('#biz,invoice,table,old_credits', 0);
INSERT INTO id_gapless (counter, last_number) VALUES ('#first,invoice,2026,42', 318);
INSERT INTO id_gapless (counter, last_number) VALUES ('invoice,2026,42', 318);
INSERT INTO id_gapless (counter, last_number) VALUES ('invoice,2026,43', 1);
