CREATE TABLE IF NOT EXISTS id_gapless (
  counter TEXT NOT NULL,
  last_number INTEGER NOT NULL,
  PRIMARY KEY (counter)
);
