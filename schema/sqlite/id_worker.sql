CREATE TABLE IF NOT EXISTS id_worker (
  worker_id INTEGER NOT NULL,
  holder TEXT NOT NULL,
  since_tick INTEGER NOT NULL,
  ceiling_tick INTEGER NOT NULL,
  version INTEGER NOT NULL,
  layout TEXT NOT NULL,
  PRIMARY KEY (worker_id)
);
