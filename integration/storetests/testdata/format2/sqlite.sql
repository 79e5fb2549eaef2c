-- Storage format 2, as the store wrote it. Every release must open it, so never edit this file.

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
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('^ticket,,^caf%c3%a9%201,~', 1000, 1000, 1, '2026-12-25 16:43:50', '2026-12-25 16:43:50');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('order', 2000, 1000, 2, '2026-12-25 16:43:50', '2026-12-25 16:43:50');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('public', 1000, 1000, 1, '2026-12-25 16:43:50', '2026-12-25 16:43:50');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('so,2026-01-02', 1000, 1000, 1, '2026-12-25 16:43:50', '2026-12-25 16:43:50');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('ticket,,xxxxxxxxxxxxxx,#3345c16441d58e96909f1fb792747595e8a4ab16', 1000, 1000, 1, '2026-12-25 16:43:50', '2026-12-25 16:43:50');

CREATE TABLE leaf_alloc (
  biz_tag TEXT NOT NULL,
  max_id INTEGER NOT NULL DEFAULT 1,
  step INTEGER NOT NULL,
  description TEXT NULL,
  update_time DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (biz_tag)
);
INSERT INTO leaf_alloc (biz_tag, max_id, step, update_time) VALUES ('order', 1001, 1000, '2026-12-25 16:43:50');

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
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (0, '', 0, 189388800000, 2, '');

CREATE TABLE id_gapless (
  counter TEXT NOT NULL,
  last_number INTEGER NOT NULL,
  PRIMARY KEY (counter)
);
INSERT INTO id_gapless (counter, last_number) VALUES ('invoice,2026,42', 1);

CREATE TABLE id_key (
  biz TEXT NOT NULL,
  digits INTEGER NOT NULL,
  secret TEXT NOT NULL,
  PRIMARY KEY (biz)
);
INSERT INTO id_key (biz, digits, secret) VALUES ('public', 10, '5f1c9a0be47d3826c1a9f04e7b52d863');
