-- Storage format 1, as the store wrote it. Every release must open it, so never edit this file.

CREATE TABLE id_segment (
  id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
  business_type TEXT NOT NULL,
  max_id INTEGER NOT NULL DEFAULT 0,
  step INTEGER NOT NULL DEFAULT 1000,
  version INTEGER NOT NULL DEFAULT 0,
  created_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE UNIQUE INDEX uk_business_type ON id_segment (business_type);
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('order', 1000, 1000, 1, '2026-12-25 11:55:00', '2026-12-25 11:55:00');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('订单', 5000000050, 50, 1, '2026-12-25 11:55:00', '2026-12-25 11:55:00');

CREATE TABLE leaf_alloc (
  biz_tag TEXT NOT NULL,
  max_id INTEGER NOT NULL DEFAULT 1,
  step INTEGER NOT NULL,
  description TEXT NULL,
  update_time DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (biz_tag)
);
INSERT INTO leaf_alloc (biz_tag, max_id, step, description, update_time) VALUES ('order', 1001, 1000, NULL, '2026-12-25 11:55:00');

CREATE TABLE id_worker (
  worker_id INTEGER NOT NULL,
  holder TEXT NOT NULL,
  since_tick INTEGER NOT NULL,
  ceiling_tick INTEGER NOT NULL,
  version INTEGER NOT NULL,
  layout TEXT NOT NULL,
  PRIMARY KEY (worker_id)
);
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (-1, '', 0, 0, 0, 'bits=41/10/12,datacenter=5,tick=1ms,epoch=2020-01-01T00:00:00Z');
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (0, 'web-1/4127/663M7MINLXSBUHUEW3IETCRPEM', 0, 189388860000, 1, '');
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (1, '', 0, 189388800000, 2, '');
