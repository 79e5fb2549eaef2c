-- Storage format 1, as the store wrote it. Every release must open it, so never edit this file.

CREATE TABLE id_segment (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
  business_type VARCHAR(64) NOT NULL,
  max_id BIGINT UNSIGNED NOT NULL DEFAULT 0,
  step INT NOT NULL DEFAULT 1000,
  version INT NOT NULL DEFAULT 0,
  created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (id),
  UNIQUE KEY uk_business_type (business_type)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('order', 1000, 1000, 1, '2026-12-25 11:54:59', '2026-12-25 11:54:59');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('订单', 5000000050, 50, 1, '2026-12-25 11:54:59', '2026-12-25 11:54:59');

CREATE TABLE leaf_alloc (
  biz_tag VARCHAR(128) NOT NULL,
  max_id BIGINT NOT NULL DEFAULT 1,
  step INT NOT NULL,
  description VARCHAR(256) NULL,
  update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (biz_tag)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO leaf_alloc (biz_tag, max_id, step, description, update_time) VALUES ('order', 1001, 1000, NULL, '2026-12-25 11:54:59');

CREATE TABLE id_worker (
  worker_id BIGINT NOT NULL,
  holder VARCHAR(128) NOT NULL,
  since_tick BIGINT NOT NULL,
  ceiling_tick BIGINT NOT NULL,
  version BIGINT NOT NULL,
  layout VARCHAR(128) NOT NULL,
  PRIMARY KEY (worker_id)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (-1, '', 0, 0, 0, 'bits=41/10/12,datacenter=5,tick=1ms,epoch=2020-01-01T00:00:00Z');
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (0, 'web-1/4127/3LIG6ZZDRDAXTCDGKK5USKNWKR', 0, 189388860000, 1, '');
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (1, '', 0, 189388800000, 2, '');
