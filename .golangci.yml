version: "2"

run:
  build-tags: [browser, clients, cluster, containers, fixture, pipelines, platforms, upgrade, vm]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - gosec
    - lll
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        # The direction between the groups of internal/, from the bottom up. docs/guides/design.md draws it.
        api:
          list-mode: lax
          files: ["**/internal/api/**", "!$test"]
          allow:
            - github.com/batchhub/terraform-provider-batchhub/internal/api/
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog$
          deny:
            - pkg: github.com/batchhub/terraform-provider-batchhub/internal/
              desc: api is below every other group, though its client decodes the catalog
        rules:
          list-mode: lax
          files: ["**/internal/rules/**", "!$test"]
          allow:
            - github.com/batchhub/terraform-provider-batchhub/internal/api/wire$
            - github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire$
            - github.com/batchhub/terraform-provider-batchhub/internal/api/mask$
            - github.com/batchhub/terraform-provider-batchhub/internal/api/dockerargs$
            - github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask$
            - github.com/batchhub/terraform-provider-batchhub/internal/api/version$
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/
          deny:
            - pkg: github.com/batchhub/terraform-provider-batchhub/internal/
              desc: the rules use only the types of api
        host:
          list-mode: lax
          files: ["**/internal/host/**", "!$test"]
          allow:
            - github.com/batchhub/terraform-provider-batchhub/internal/api/
            - github.com/batchhub/terraform-provider-batchhub/internal/host/
          deny:
            - pkg: github.com/batchhub/terraform-provider-batchhub/internal/
              desc: host uses only api
        node:
          list-mode: lax
          files: ["**/internal/node/**", "!$test"]
          allow:
            - github.com/batchhub/terraform-provider-batchhub/internal/api/
            - github.com/batchhub/terraform-provider-batchhub/internal/host/
            - github.com/batchhub/terraform-provider-batchhub/internal/node/
          deny:
            - pkg: github.com/batchhub/terraform-provider-batchhub/internal/
              desc: the agent knows the engine only by its protocol
        control:
          list-mode: lax
          files: ["**/internal/control/**", "!$test"]
          allow:
            - github.com/batchhub/terraform-provider-batchhub/internal/api/
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/
            - github.com/batchhub/terraform-provider-batchhub/internal/host/
            - github.com/batchhub/terraform-provider-batchhub/internal/control/
          deny:
            - pkg: github.com/batchhub/terraform-provider-batchhub/internal/
              desc: the engine knows agents and clients only by their protocols
        provider:
          list-mode: lax
          files: ["**/internal/provider/**", "!$test"]
          allow:
            - github.com/batchhub/terraform-provider-batchhub/internal/api/
            - github.com/batchhub/terraform-provider-batchhub/internal/host/
            - github.com/batchhub/terraform-provider-batchhub/internal/provider/
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale$
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog$
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/hostjson$
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/hub$
            - github.com/batchhub/terraform-provider-batchhub/internal/rules/validate$
          deny:
            - pkg: github.com/batchhub/terraform-provider-batchhub/internal/
              desc: the provider is a client of the engine
        pure-rules:
          files: ["**/internal/rules/**", "**/internal/api/wire/*.go", "**/internal/api/agentwire/*.go", "!$test"]
          deny:
            - { pkg: net$, desc: the rules know nothing of networks }
            - { pkg: net/http, desc: the rules know nothing of HTTP }
            - { pkg: database/sql, desc: the rules know nothing of SQL }
            - { pkg: os, desc: the rules know nothing of files or processes }
        terraform-stays-in-the-provider:
          files: ["!**/internal/provider/**"]
          deny:
            - { pkg: github.com/hashicorp/terraform-, desc: only the provider knows Terraform }
        shipped-code:
          files: ["!$test", "!**/internal/testing/**"]
          deny:
            - { pkg: github.com/batchhub/terraform-provider-batchhub/internal/testing/, desc: it is for tests }
            - { pkg: pgregory.net/rapid, desc: it is for tests }
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^batch\.State$
          msg: list the methods that this package uses in its operations.go
    gocritic:
      enabled-checks:
        - initClause # An effect gets a line of its own, not the header of an if.
    gosec:
      excludes:
        - G204 # Running the user's programs is what the product is for.
        - G304 # So is opening the paths that the user names.
        - G404 # math/rand serves jitter, ports and simulations; keys come from crypto/rand.
        - G702 # G204 again, by an analysis whose findings differ from run to run.
        - G703 # G304 again, by the same analysis.
        - G704 # The same analysis, for the addresses that the user names.
    lll:
      line-length: 150
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path: (/rules/batch/|/control/engine/|/operations\.go$|_test\.go$)

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
