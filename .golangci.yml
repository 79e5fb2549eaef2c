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
            - "${base-path}/internal/coreapi/link/*.go"
            - "${base-path}/internal/errs/*.go"
            - "${base-path}/internal/flight/*.go"
            - "${base-path}/internal/idrange/*.go"
            - "${base-path}/internal/numtext/*.go"
            - "${base-path}/schema/*.go"
            - "!$test"
          allow:
            - $gostd
        storecall:
          list-mode: strict
          files: ["${base-path}/internal/storecall/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/backoff$
            - github.com/idgen/idgen/internal/errs$
            - github.com/idgen/idgen/internal/flight$
        segment:
          list-mode: strict
          files: ["${base-path}/internal/segment/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/errs$
            - github.com/idgen/idgen/internal/flight$
            - github.com/idgen/idgen/internal/idrange$
            - github.com/idgen/idgen/internal/storecall$
        snowflake:
          list-mode: strict
          files: ["${base-path}/internal/snowflake/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/errs$
            - github.com/idgen/idgen/internal/idrange$
            - github.com/idgen/idgen/internal/storecall$
        core:
          list-mode: strict
          files: ["${base-path}/core/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/coreapi/link$
            - github.com/idgen/idgen/internal/errs$
            - github.com/idgen/idgen/internal/flight$
            - github.com/idgen/idgen/internal/numtext$
            - github.com/idgen/idgen/internal/segment$
            - github.com/idgen/idgen/internal/snowflake$
            - github.com/idgen/idgen/internal/storecall$
        storetest:
          list-mode: strict
          files: ["${base-path}/core/storetest/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
        idgenprom:
          list-mode: strict
          files: ["${base-path}/core/idgenprom/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/prometheus/client_golang/prometheus$
        coreapi:
          list-mode: strict
          files: ["${base-path}/internal/coreapi/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/coreapi/link$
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
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/backoff$
            - github.com/idgen/idgen/internal/bounded$
            - github.com/idgen/idgen/internal/overflow$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/storecall$
            - github.com/idgen/idgen/schema$
        tagged:
          list-mode: strict
          files: ["${base-path}/internal/tagged/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/coreapi$
            - github.com/idgen/idgen/internal/sqldialect$
        audit:
          list-mode: strict
          files: ["${base-path}/internal/audit/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/coreapi$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/leafdao$
        adopt:
          list-mode: strict
          files: ["${base-path}/internal/adopt/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/audit$
            - github.com/idgen/idgen/internal/bounded$
            - github.com/idgen/idgen/internal/coreapi$
            - github.com/idgen/idgen/internal/flight$
            - github.com/idgen/idgen/internal/overflow$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/tagged$
            - github.com/idgen/idgen/leafdao$
        adapter:
          list-mode: strict
          files: ["${base-path}/internal/adapter/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/adopt$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/tagged$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/schema$
        gormplugin:
          list-mode: strict
          files: ["${base-path}/gormplugin/*.go", "${base-path}/gormplugin/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/gormplugin/internal/
            - github.com/idgen/idgen/internal/adapter$
            - github.com/idgen/idgen/internal/bounded$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/tagged$
            - github.com/idgen/idgen/leafdao$
            - gorm.io/gorm
        enthook:
          list-mode: strict
          files: ["${base-path}/enthook/*.go", "${base-path}/enthook/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/enthook/internal/
            - github.com/idgen/idgen/internal/adapter$
            - github.com/idgen/idgen/internal/sqldialect$
            - github.com/idgen/idgen/internal/tagged$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/schema$
            - entgo.io/ent
        no-unsafe:
          list-mode: lax
          files: [$all, "!${base-path}/enthook/internal/**"]
          deny:
            - pkg: unsafe
              desc: only enthook/internal may use it, to reach into generated code

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/idgen/idgen]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
