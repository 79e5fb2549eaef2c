CREATE TABLE IF NOT EXISTS id_worker (
  worker_id BIGINT NOT NULL,
  holder VARCHAR(128) NOT NULL,
  since_tick BIGINT NOT NULL,
  ceiling_tick BIGINT NOT NULL,
  version BIGINT NOT NULL,
  layout VARCHAR(128) NOT NULL,
  PRIMARY KEY (worker_id)
);
