CREATE TABLE IF NOT EXISTS id_gapless (
  counter VARCHAR(191) NOT NULL,
  last_number BIGINT NOT NULL,
  PRIMARY KEY (counter)
);
