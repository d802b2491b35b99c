version: "2"

run:
  build-tags: [browser, clients, cluster, fixture, platforms, upgrade]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gosec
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
        pure-rules:
          files: ["**/internal/rules/batch/*.go", "**/internal/rules/hub/*.go", "**/internal/rules/timeline/*.go", "**/internal/rules/catalog/*.go", "**/internal/rules/autoscale/*.go", "**/internal/api/wire/*.go", "!$test"]
          deny:
            - { pkg: net$, desc: the rules know nothing of networks }
            - { pkg: net/http, desc: the rules know nothing of HTTP }
            - { pkg: database/sql, desc: the rules know nothing of SQL }
            - { pkg: os, desc: the rules know nothing of files or processes }
        terraform-stays-in-the-provider:
          files: ["!**/internal/provider/*.go"]
          deny:
            - { pkg: github.com/hashicorp/terraform-, desc: only the provider knows Terraform }
        shipped-code:
          files: ["!$test", "!**/internal/testing/testbed/*.go"]
          deny:
            - { pkg: github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed, desc: it is for tests }
            - { pkg: pgregory.net/rapid, desc: it is for tests }
    gosec:
      excludes:
        - G204 # Running the user's programs is what the product is for.
        - G304 # So is opening the paths that the user names.
        - G404 # math/rand serves jitter, ports and simulations; keys come from crypto/rand.
        - G703 # G304 again, by an analysis whose findings differ from run to run.
        - G704 # The same analysis, for the addresses that the user names.
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
