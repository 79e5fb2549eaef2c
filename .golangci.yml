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
        schema:
          list-mode: strict
          files: ["${base-path}/schema/*.go", "!$test"]
          allow:
            - $gostd
        numtext:
          list-mode: strict
          files: ["${base-path}/internal/numtext/*.go", "!$test"]
          allow:
            - $gostd
        engines:
          list-mode: strict
          files: ["${base-path}/internal/segment/*.go", "${base-path}/internal/snowflake/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/
          deny:
            - pkg: github.com/idgen/idgen/internal/adapter$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/adopt$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/audit$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/tagged$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/sqldialect$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/overflow$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/numtext$
              desc: arrows point down
        core:
          list-mode: strict
          files: ["${base-path}/core/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/internal/
          deny:
            - pkg: github.com/idgen/idgen/internal/adapter$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/adopt$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/audit$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/tagged$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/sqldialect$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/overflow$
              desc: arrows point down
        storetest-and-overflow:
          list-mode: strict
          files: ["${base-path}/core/storetest/*.go", "${base-path}/internal/overflow/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/
          deny:
            - pkg: github.com/idgen/idgen/internal/adapter$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/adopt$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/audit$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/tagged$
              desc: arrows point down
        sqldialect:
          list-mode: strict
          files: ["${base-path}/internal/sqldialect/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/internal/
          deny:
            - pkg: github.com/idgen/idgen/internal/adapter$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/adopt$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/audit$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/tagged$
              desc: arrows point down
        leafdao:
          list-mode: strict
          files: ["${base-path}/leafdao/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/internal/
          deny:
            - pkg: github.com/idgen/idgen/internal/adapter$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/adopt$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/audit$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/tagged$
              desc: arrows point down
        tagged:
          list-mode: strict
          files: ["${base-path}/internal/tagged/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/internal/
          deny:
            - pkg: github.com/idgen/idgen/internal/adapter$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/adopt$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/audit$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/sqldialect$
              desc: arrows point down
            - pkg: github.com/idgen/idgen/internal/overflow$
              desc: arrows point down
        adopt-and-audit:
          list-mode: strict
          files: ["${base-path}/internal/adopt/*.go", "${base-path}/internal/audit/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/internal/
          deny:
            - pkg: github.com/idgen/idgen/internal/adapter$
              desc: arrows point down
        adapter:
          list-mode: strict
          files: ["${base-path}/internal/adapter/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/internal/
        gormplugin:
          list-mode: strict
          files: ["${base-path}/gormplugin/*.go", "${base-path}/gormplugin/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/internal/
            - github.com/idgen/idgen/gormplugin/internal/
            - gorm.io/gorm
        enthook:
          list-mode: strict
          files: ["${base-path}/enthook/*.go", "${base-path}/enthook/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/internal/
            - github.com/idgen/idgen/enthook/internal/
            - entgo.io/ent
        metrics:
          list-mode: strict
          files: ["${base-path}/core/idgenprom/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/prometheus/client_golang/prometheus$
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
