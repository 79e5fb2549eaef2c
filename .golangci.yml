version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    lll:
      line-length: 120
      tab-width: 1
    nolintlint:
      require-explanation: true
      require-specific: true
    # What each package may import; docs/architecture.md has the same table.
    depguard:
      rules:
        standard-library-only:
          list-mode: strict
          files:
            - "${base-path}/internal/backoff/*.go"
            - "${base-path}/internal/bounded/*.go"
            - "${base-path}/internal/engine/errs/*.go"
            - "${base-path}/internal/flight/*.go"
            - "${base-path}/internal/engine/idrange/*.go"
            - "${base-path}/schema/*.go"
            - "!$test"
          allow:
            - $gostd
        numtext:
          list-mode: strict
          files: ["${base-path}/internal/engine/numtext/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/bounded$
        store:
          list-mode: strict
          files: ["${base-path}/core/store/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/engine/errs$
        storecall:
          list-mode: strict
          files: ["${base-path}/internal/engine/storecall/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/backoff$
            - github.com/idgen/idgen/internal/engine/errs$
            - github.com/idgen/idgen/internal/flight$
        segment:
          list-mode: strict
          files: ["${base-path}/internal/engine/segment/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/internal/engine/errs$
            - github.com/idgen/idgen/internal/flight$
            - github.com/idgen/idgen/internal/engine/idrange$
            - github.com/idgen/idgen/internal/engine/storecall$
        snowflake:
          list-mode: strict
          files: ["${base-path}/internal/engine/snowflake/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/internal/engine/errs$
            - github.com/idgen/idgen/internal/engine/idrange$
            - github.com/idgen/idgen/internal/engine/storecall$
        series:
          list-mode: strict
          files: ["${base-path}/internal/engine/series/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/internal/engine/
            - github.com/idgen/idgen/internal/flight$
        core:
          list-mode: strict
          files: ["${base-path}/core/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/internal/engine/errs$
            - github.com/idgen/idgen/internal/engine/series$
            - github.com/idgen/idgen/internal/engine/numtext$
            - github.com/idgen/idgen/internal/engine/segment$
            - github.com/idgen/idgen/internal/engine/snowflake$
            - github.com/idgen/idgen/internal/engine/storecall$
        storetest:
          list-mode: strict
          files: ["${base-path}/core/storetest/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/core$
        idgenprom:
          list-mode: strict
          files: ["${base-path}/core/idgenprom/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/prometheus/client_golang/prometheus$
        overflow:
          list-mode: strict
          files: ["${base-path}/internal/overflow/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/bounded$
        sqldialect:
          list-mode: strict
          files: ["${base-path}/internal/sqldialect/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/overflow$
            - github.com/idgen/idgen/schema$
        leafdao:
          list-mode: strict
          files: ["${base-path}/leafdao/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/backoff$
            - github.com/idgen/idgen/internal/bounded$
            - github.com/idgen/idgen/internal/overflow$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/engine/storecall$
            - github.com/idgen/idgen/schema$
        tagged:
          list-mode: strict
          files: ["${base-path}/internal/model/tagged/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/engine/series$
            - github.com/idgen/idgen/internal/engine/numtext$
            - github.com/idgen/idgen/internal/sqldialect$
        audit:
          list-mode: strict
          files: ["${base-path}/internal/model/audit/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/internal/model/tagged$
            - github.com/idgen/idgen/internal/sqldialect$
        adopt:
          list-mode: strict
          files: ["${base-path}/internal/model/adopt/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/core/store$
            - github.com/idgen/idgen/internal/model/audit$
            - github.com/idgen/idgen/internal/bounded$
            - github.com/idgen/idgen/internal/engine/series$
            - github.com/idgen/idgen/internal/flight$
            - github.com/idgen/idgen/internal/overflow$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/model/tagged$
            - github.com/idgen/idgen/leafdao$
        adapter:
          list-mode: strict
          files: ["${base-path}/internal/model/adapter/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/bounded$
            - github.com/idgen/idgen/internal/model/adopt$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/model/tagged$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/schema$
        gormplugin:
          list-mode: strict
          files: ["${base-path}/gormplugin/*.go", "${base-path}/gormplugin/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/gormplugin/internal/
            - github.com/idgen/idgen/internal/model/adapter$
            - github.com/idgen/idgen/internal/bounded$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/model/tagged$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/schema$
            - gorm.io/gorm
        enthook:
          list-mode: strict
          files: ["${base-path}/enthook/*.go", "${base-path}/enthook/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/enthook$
            - github.com/idgen/idgen/enthook/internal/
            - github.com/idgen/idgen/internal/model/adapter$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/model/tagged$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/schema$
            - entgo.io/ent
        no-unsafe:
          list-mode: lax
          files: [$all]
          deny:
            - pkg: unsafe
              desc: idgen works through the ORMs' own interfaces

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/idgen/idgen]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
