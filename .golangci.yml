version: "2"

run:
  build-tags: [e2e, chaos]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # The layers of docs/architecture.md. Tests may import anything.
    depguard:
      rules:
        commands:
          files: ["${base-path}/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/widerow/widerow/internal/testutil, desc: it is for tests}
        controllers:
          files: ["${base-path}/controllers/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/api, github.com/widerow/widerow/controllers, github.com/widerow/widerow/internal/serve/protocol, github.com/widerow/widerow/internal/engine, github.com/widerow/widerow/internal/data, github.com/widerow/widerow/internal/storage, github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
        kinds-httpapi:
          files: ["${base-path}/workloads/*/httpapi/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/api, github.com/widerow/widerow/workloads/, github.com/widerow/widerow/internal/serve/adapter, github.com/widerow/widerow/internal/serve/protocol, github.com/widerow/widerow/internal/engine/workload, github.com/widerow/widerow/internal/data, github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
        kinds:
          files: ["${base-path}/workloads/*/**", "!**/httpapi/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/api, github.com/widerow/widerow/workloads/, github.com/widerow/widerow/internal/engine, github.com/widerow/widerow/internal/data, github.com/widerow/widerow/internal/storage/blob$, github.com/widerow/widerow/internal/storage/codec, github.com/widerow/widerow/internal/storage/spool, github.com/widerow/widerow/internal/storage/store$, github.com/widerow/widerow/internal/storage/stream$, github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
            - {pkg: net/http, desc: a kind's routes are in its httpapi}
            - {pkg: k8s.io/client-go, desc: a kind knows no cluster}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a kind knows no cluster}
        serve:
          files: ["${base-path}/internal/serve/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/api, github.com/widerow/widerow/internal/serve, github.com/widerow/widerow/internal/ingest, github.com/widerow/widerow/internal/engine, github.com/widerow/widerow/internal/data, github.com/widerow/widerow/internal/storage, github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
        client:
          files: ["${base-path}/internal/serve/client/**", "${base-path}/internal/serve/protocol/**", "!$test"]
          deny:
            - {pkg: github.com/widerow/widerow/internal/serve/server, desc: the two share only package protocol}
        ingest:
          files: ["${base-path}/internal/ingest/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/api, github.com/widerow/widerow/internal/ingest, github.com/widerow/widerow/internal/engine, github.com/widerow/widerow/internal/data, github.com/widerow/widerow/internal/storage, github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
        engine:
          files: ["${base-path}/internal/engine/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/api, github.com/widerow/widerow/internal/engine, github.com/widerow/widerow/internal/data, github.com/widerow/widerow/internal/storage, github.com/widerow/widerow/internal/base, github.com/widerow/widerow/config/crd]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
        data:
          files: ["${base-path}/internal/data/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/api, github.com/widerow/widerow/internal/data, github.com/widerow/widerow/internal/storage/codec, github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
            - {pkg: net/http, desc: this layer does no I/O}
        storage:
          files: ["${base-path}/internal/storage/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/internal/storage, github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
        codec:
          files: ["${base-path}/internal/storage/codec/**", "!$test"]
          deny:
            - {pkg: github.com/widerow/widerow/internal/storage/st, desc: encodings know no store and no log}
        base:
          files: ["${base-path}/internal/base/**", "${base-path}/api/**", "!$test"]
          list-mode: lax
          allow: [github.com/widerow/widerow/internal/base]
          deny:
            - {pkg: github.com/widerow/widerow, desc: imports point down the layers}
        json:
          files: ["${base-path}/cmd/**", "${base-path}/controllers/**", "${base-path}/workloads/**", "${base-path}/internal/**", "!**/testutil/**", "!$test"]
          deny:
            - {pkg: encoding/json, desc: use github.com/go-json-experiment/json}
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/widerow/widerow]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
