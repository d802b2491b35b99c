TERRAFORM_VERSION := 1.15.5
HC_INSTALL := github.com/hashicorp/hc-install/cmd/hc-install@v0.10.0
TFPLUGINDOCS := github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs@v0.25.0
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

VERSION := $(shell sed -n 's/^var Number = "\(.*\)"$$/\1/p' internal/api/version/version.go)

export CGO_ENABLED := 0
export CHECKPOINT_DISABLE := 1
export PATH := $(PATH):$(CURDIR)/.build/tools
# Expanded by the shell, so that it finds a Terraform that this very run has installed.
TERRAFORM = "$${TF_ACC_TERRAFORM_PATH:-$$(command -v terraform || command -v tofu)}"

.PHONY: build install test testacc test-clients test-cluster test-upgrade test-browser test-containers test-pipelines test-vm npm soak demo bench lint portable fixture generate proto terraform release publish

build:
	go build -o .build/batchhub .

# Puts the provider where Terraform finds it, and the batchhub command in Go's bin folder.
install: build
	@bin="$$(go env GOBIN)"; .build/batchhub install --bin-dir "$${bin:-$$(go env GOPATH)/bin}"

# The packages that take longest start first, and the rest run beside them.
test: terraform
	TF_ACC_TERRAFORM_PATH=$(TERRAFORM) go test -count=1 -timeout=25m $(TESTFLAGS) ./internal/provider ./internal/testing/crashtest ./internal/rules/batch ./...

# The provider's tests alone, which drive the real CLI against real engines. TESTARGS='-run Pool' narrows them down.
testacc: terraform
	TF_ACC=1 TF_ACC_TERRAFORM_PATH=$(TERRAFORM) go test -count=1 -v -timeout=120m ./internal/provider $(TESTARGS)

# $(call test-tagged,TAG) runs just the tests in files with that build tag.
tagged = $(shell grep -rlE '^//go:build .*$(1)' --include='*_test.go' internal)
test-tagged = TF_ACC_TERRAFORM_PATH=$(TERRAFORM) go test -tags=$(1) -count=1 -timeout=15m $(TESTFLAGS) $(addprefix ./,$(sort $(dir $(call tagged,$(1))))) \
	-run "^($$(sed -n 's/^func \(Test[A-Za-z0-9_]*\)(t .*/\1/p' $(call tagged,$(1)) | paste -s -d '|' -))\$$"

# These need Node.js, Azure's packages from npm, and SeaweedFS's weed on PATH.
test-clients: terraform npm
	$(call test-tagged,clients)

# These need Linux, and on PATH: PostgreSQL's pg_ctl, nomad, etcd, Kubernetes' control plane and kubectl, prometheus, promtool, ip, nft and nsenter.
test-cluster: terraform
	$(call test-tagged,cluster)

# These build each release from its commit, so they need git and the repository's history.
test-upgrade: terraform
	$(call test-tagged,upgrade)

# These take pipelines, schedules, saved plans, fleets and roles through many applies. SEED=N picks other random pipelines.
test-pipelines: terraform
	$(call test-tagged,pipelines)

# These need chromium, firefox, PostgreSQL's pg_ctl and nomad on PATH.
test-browser:
	$(call test-tagged,browser)

# These need Linux, podman, runc, uidmap, a static busybox and Docker's client, but no Docker engine. As root they run Podman as nobody.
test-containers: terraform
	$(call test-tagged,containers)

# These boot QEMU guests, so they need Debian, its qemu-system-x86, mmdebstrap and fakeroot, kubelet, and what test-cluster and test-containers do.
# TESTFLAGS='-run Power' narrows them down.
test-vm: .build/vm/disk.img
	go test -tags=vm -count=1 -v -timeout=2h $(TESTFLAGS) ./internal/testing/vm

.build/vm/disk.img: internal/testing/vm/image.sh
	sh $< .build/vm

npm: .build/npm/installed

.build/npm/installed: internal/testing/testbed/npm/package.json
	mkdir -p .build/npm && cp $< .build/npm
	npm install --prefix .build/npm --no-package-lock --no-audit --no-fund --no-update-notifier --ignore-scripts --loglevel=error
	touch $@

# The simulations of failures, on new seeds each time. A failure prints its seed, and the fewest steps that lead to it.
soak:
	go test -count=1 -timeout=2h -v -run=Simulated ./internal/rules/batch ./internal/rules/hub -rapid.checks=10000 -rapid.seed=0

# The demo writes nothing outside this folder, so Go gets its own caches here. Modules that are on the machine already are reused.
demo:
	@mkdir -p .build/go/tmp
	@settings="$${XDG_CONFIG_HOME:-$$HOME/.config}/go/env"; if [ -f "$$settings" ]; then export GOENV="$${GOENV:-$$settings}"; fi; \
	export XDG_CONFIG_HOME="$$PWD/.build/go/config" GOCACHE="$$PWD/.build/go/cache" TMPDIR="$$PWD/.build/go/tmp"; \
	export GOPROXY="file://$$(go env GOMODCACHE)/cache/download,$$(go env GOPROXY)" GOFLAGS="$$(go env GOFLAGS) -modcacherw"; \
	export GOPATH="$$PWD/.build/go" GOMODCACHE="$$PWD/.build/go/modules"; \
	echo "Building batchhub. The first time, that takes a few minutes." && \
	$(MAKE) --no-print-directory build terraform && \
	BATCHHUB="$$PWD/.build/batchhub" TERRAFORM=$(TERRAFORM) sh examples/demo/run.sh

# Needs Linux, Node.js and pg_ctl, unless BENCH=PATTERN picks benchmarks that do not.
# The slow peers, which PEERS=no skips, also need parallel, nomad, temporal, bwrap and what test-containers does.
# The data goes under .build, since /tmp is often in memory, where a sync costs nothing.
# chattr has ext4 give each run's folder inodes of its own. Without a journal, it searches past those that the last run has just freed.
# The benchmarks are a job of the shell, so that a signal to make alone ends them too. tee ends once testbed has cleaned up after them.
# A provider that is killed leaves its socket.
BENCH := .
RUNS := 3
PEERS := yes
bench: SHELL := bash
bench: terraform $(if $(shell command -v npm),npm)
	$(if $(filter yes no,$(PEERS)),,$(error PEERS is "$(PEERS)". Give yes or no))
	go test -c -tags=clients,cluster,containers -o .build/bench/benchmark.test ./internal/testing/benchmark
	@chattr +T .build/bench 2>/dev/null || true
	@export TMPDIR="$$PWD/.build/bench" TF_ACC_TERRAFORM_PATH=$(TERRAFORM); cd internal/testing/benchmark; set -m; \
	"$$TMPDIR/benchmark.test" -test.run='^$$' -test.bench='$(BENCH)' -test.benchtime=1x -test.count=$(RUNS) -test.timeout=3h \
		$(if $(filter no,$(PEERS)),-test.short) </dev/null | (trap '' TERM; tee "$$TMPDIR/results.txt") & \
	set +m; trap 'rm -f "$$TMPDIR"/plugin[0-9]*' EXIT; trap 'trap "" HUP INT TERM; kill %1; wait; exit 130' HUP INT TERM; wait
	@grep -q '^PASS' .build/bench/results.txt
	@go run ./internal/testing/benchmark/report .build/bench/results.txt .build/bench/chart.svg

lint:
	@command -v golangci-lint >/dev/null || GOBIN="$$PWD/.build/tools" go install $(GOLANGCI_LINT)
	golangci-lint run ./...
	go vet -tags=browser,clients,cluster,containers,fixture,pipelines,upgrade,vm ./...

# Checks that the program still compiles for Windows, macOS and 32 bits.
portable:
	go test -count=1 -tags=platforms -run=OtherPlatforms .

# tfplugindocs is handed the schema, since by itself it ignores OpenTofu and downloads the latest Terraform.
generate: build terraform
	$(TERRAFORM) fmt -recursive examples
	rm -rf .build/schema
	.build/batchhub install --dir .build/schema/mirror >/dev/null
	cp examples/provider/provider.tf .build/schema
	$(TERRAFORM) -chdir=.build/schema init -plugin-dir=mirror >/dev/null
	$(TERRAFORM) -chdir=.build/schema providers schema -json | sed 's|"terraform.local/local/batchhub":|"batchhub":|' >.build/schema/schema.json
	go run $(TFPLUGINDOCS) generate --provider-name batchhub --providers-schema .build/schema/schema.json

# Writes what this version stores to internal/testing/compatibility/testdata, for every later version to open. It needs pg_ctl on PATH.
fixture: terraform
	@! grep -q '^$(VERSION) ' internal/testing/compatibility/testdata/releases.txt && test -z "$$(git tag --list v$(VERSION))" || \
	{ echo "Version $(VERSION) has been released, so its fixtures stay as they are. Raise the number in internal/api/version." >&2; exit 1; }
	$(call test-tagged,fixture)

# Needs buf on PATH. The generated code is committed, so only a change to a .proto file calls for this.
proto:
	GOBIN="$$PWD/.build/tools" go install google.golang.org/protobuf/cmd/protoc-gen-go
	GOBIN="$$PWD/.build/tools" go install $(PROTOC_GEN_GO_GRPC)
	cd internal/api/durabletask && buf generate

# These need goreleaser on PATH. The first writes unsigned archives to .build/release; PLATFORMS=linux_amd64,darwin_arm64 narrows them down.
release:
	sed $(if $(PLATFORMS),'/^    targets:/s/\[.*\]/[$(PLATFORMS)]/','') .goreleaser.yml | VERSION=$(VERSION) goreleaser release --config=- --snapshot --clean --skip=sign
	cp terraform-registry-manifest.json .build/release/terraform-provider-batchhub_$(VERSION)_manifest.json

# Signs with the key that GPG_FINGERPRINT names, and makes a GitHub release with GITHUB_TOKEN.
publish:
	@git tag --points-at HEAD | grep -qxF v$(VERSION) || { echo "This commit is version $(VERSION), in internal/api/version, and has no tag v$(VERSION)." >&2; exit 1; }
	GORELEASER_CURRENT_TAG=v$(VERSION) goreleaser release --clean $(RELEASEFLAGS)

terraform:
	@test -n $(TERRAFORM) || { mkdir -p .build/tools && go run $(HC_INSTALL) install -version $(TERRAFORM_VERSION) -path .build/tools terraform; } || \
	{ echo "Terraform could not be downloaded. Put terraform or tofu on PATH, and run this again." >&2; exit 1; }
