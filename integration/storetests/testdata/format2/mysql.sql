-- Storage format 2, as the store wrote it. Every release must open it, so never edit this file.

CREATE TABLE id_segment (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
  business_type VARCHAR(64) NOT NULL,
  max_id BIGINT UNSIGNED NOT NULL DEFAULT 0,
  step INT NOT NULL DEFAULT 1000,
  version INT NOT NULL DEFAULT 0,
  created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (id),
  UNIQUE KEY uk_business_type (business_type)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('^ticket,,^caf%c3%a9%201,~', 1000, 1000, 1, '2026-12-25 16:43:50', '2026-12-25 16:43:50');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('order', 102000, 1000, 2, '2026-12-25 16:43:50', '2026-12-25 16:43:51');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('public', 1000, 1000, 1, '2026-12-25 16:43:51', '2026-12-25 16:43:51');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('so,2026-01-02', 1000, 1000, 1, '2026-12-25 16:43:50', '2026-12-25 16:43:50');
INSERT INTO id_segment (business_type, max_id, step, version, created_at, updated_at) VALUES ('ticket,,xxxxxxxxxxxxxx,#3345c16441d58e96909f1fb792747595e8a4ab16', 1000, 1000, 1, '2026-12-25 16:43:50', '2026-12-25 16:43:50');

CREATE TABLE leaf_alloc (
  biz_tag VARCHAR(128) NOT NULL,
  max_id BIGINT NOT NULL DEFAULT 1,
  step INT NOT NULL,
  description VARCHAR(256) NULL,
  update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  PRIMARY KEY (biz_tag)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO leaf_alloc (biz_tag, max_id, step, update_time) VALUES ('order', 1001, 1000, '2026-12-25 16:43:51');

CREATE TABLE id_worker (
  worker_id BIGINT NOT NULL,
  holder VARCHAR(128) NOT NULL,
  since_tick BIGINT NOT NULL,
  ceiling_tick BIGINT NOT NULL,
  version BIGINT NOT NULL,
  layout VARCHAR(128) NOT NULL,
  PRIMARY KEY (worker_id)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (-6415750986234943349, 'order', 100000, 101000, 1798217031150, '');
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (-2, 'server 3e11fa47-71ca-11f0-9e33-c80aa9429562', 1798217031150, 0, 1, '');
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (-1, '', 0, 0, 0, 'bits=41/10/12,datacenter=5,tick=1ms,epoch=2020-01-01T00:00:00Z');
INSERT INTO id_worker (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (0, '', 0, 189388800000, 2, '');

CREATE TABLE id_gapless (
  counter VARCHAR(191) NOT NULL,
  last_number BIGINT NOT NULL,
  PRIMARY KEY (counter)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO id_gapless (counter, last_number) VALUES ('invoice,2026,42', 1);

CREATE TABLE id_key (
  biz VARCHAR(128) NOT NULL,
  digits INT NOT NULL,
  secret VARCHAR(64) NOT NULL,
  PRIMARY KEY (biz)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO id_key (biz, digits, secret) VALUES ('public', 10, '5f1c9a0be47d3826c1a9f04e7b52d863');
