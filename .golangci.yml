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
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # What each package may import; docs/architecture.md has the same table.
    depguard:
      rules:
        core-and-schema:
          list-mode: strict
          files: ["${base-path}/core/*.go", "${base-path}/schema/*.go", "!$test"]
          allow: [$gostd]
        storetest-and-overflow:
          list-mode: strict
          files: ["${base-path}/core/storetest/*.go", "${base-path}/internal/overflow/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
        leafdao:
          list-mode: strict
          files: ["${base-path}/leafdao/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/internal/overflow$
        adapter:
          list-mode: strict
          files: ["${base-path}/internal/adapter/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/internal/overflow$
            - github.com/idgen/idgen/leafdao$
        gormplugin:
          list-mode: strict
          files: ["${base-path}/gormplugin/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/internal/adapter$
            - gorm.io/gorm
        enthook:
          list-mode: strict
          files: ["${base-path}/enthook/*.go", "${base-path}/enthook/**/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/idgen/idgen/core$
            - github.com/idgen/idgen/schema$
            - github.com/idgen/idgen/leafdao$
            - github.com/idgen/idgen/internal/adapter$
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
