# docs/development.md explains these targets. hack/tool installs what they need on first use.

# Only SQL needs cgo, and tests link faster without it. WITH_SQL is 1 where there is a C++ compiler.
WITH_SQL ?= $(if $(filter 0,$(CGO_ENABLED)),0,$(if $(shell command -v c++),1,0))
WITH_SQL := $(WITH_SQL)
override CGO_ENABLED := 0
export CGO_ENABLED WITH_SQL

PACKAGES ?= ./...
RACE_PACKAGES ?= ./cmd/... ./internal/engine/... ./internal/ingest/... ./internal/serve/... ./internal/storage/... ./workloads/... ./test/cli
RACE_INTEGRATION_PACKAGES ?= ./controllers ./internal/serve/... ./internal/storage/...
# The detector makes tests ten times dearer or more. It gets neither the tests of sheer volume, nor seeds after the second.
RACE_SKIP ?= NeverOutgrowAQuery|WikipediaUsersAndPages|ALongQueue|MemoryDoesNotFollowSize|WhateverTheMemory|NothingIsForgotten|SQLReports|SQLFunnels|SQLPastALimit|SQLCommand|/seed_([2-9]|..)
ARM64_PACKAGES ?= ./internal/data/event
# Further build tags, for the commands whose own replace those of GOFLAGS.
TAGS ?=
TESTFLAGS ?=
BENCHFLAGS ?=
FUZZTIME ?= 1m

GO_TEST = go test -vet=off -timeout 20m
GO_TEST_RACE = env CGO_ENABLED=1 $(GO_TEST) -race

.PHONY: build demo test test-integration test-sql test-race test-race-embedded test-race-integration
.PHONY: test-arm64 lint generate check-generated bench chaos fuzz

build:
	CGO_ENABLED=$(WITH_SQL) go build -o bin/widerow .

demo: build
	@exec bin/widerow demo

# Many tests wait on real timers, so more of them run at once than there are cores.
test:
	WIDEROW_TEST_SUITE=embedded $(GO_TEST) -p 6 -parallel 6 $(TESTFLAGS) $(PACKAGES)

# A change of schema costs Cassandra more with each table that it has, so each half of the packages gets servers of its own.
test-integration:
	all=$$(go list $(PACKAGES)) && for half in -E -Ev; do \
	  packages=$$(echo "$$all" | grep $$half '/(controllers|workloads)(/|$$)') || continue; \
	  WIDEROW_TEST_SUITE=integration hack/with-tools hack/with-servers $(GO_TEST) -p 3 $(TESTFLAGS) $$packages || exit; \
	done

test-sql:
	CGO_ENABLED=1 hack/with-sql-clients hack/with-servers $(GO_TEST) -parallel 4 -run '^TestSQL|^TestTheManual/docs/(sql|people|tutorial)' $(TESTFLAGS) ./test/cli

test-race: test-race-embedded test-race-integration

test-race-embedded:
	WIDEROW_TEST_SUITE=embedded $(GO_TEST_RACE) -p 2 -skip '$(RACE_SKIP)' $(TESTFLAGS) $(RACE_PACKAGES)

test-race-integration:
	WIDEROW_TEST_SUITE=integration hack/with-tools hack/with-servers $(GO_TEST_RACE) -p 3 $(TESTFLAGS) $(RACE_INTEGRATION_PACKAGES)

# The scanner has assembly of its own for arm64.
test-arm64:
	GOARCH=arm64 WIDEROW_TEST_SUITE=embedded $(GO_TEST) -exec qemu-aarch64 $(TESTFLAGS) $(ARM64_PACKAGES)

# golangci-lint's cache holds absolute paths, so one that two checkouts share gives false findings.
lint:
	CGO_ENABLED=$(WITH_SQL) go vet -tags e2e,chaos,$(TAGS) ./...
	tool=$$(hack/tool golangci-lint) && CGO_ENABLED=$(WITH_SQL) GOLANGCI_LINT_CACHE=$(CURDIR)/dist/lint-cache "$$tool" run --build-tags=$(TAGS) ./...
	cd test/bench/libraries && tool=$$(../../../hack/tool golangci-lint) && GOLANGCI_LINT_CACHE=$(CURDIR)/dist/lint-cache "$$tool" run ./...
	tool=$$(hack/tool actionlint) && "$$tool"

generate:
	hack/generate

check-generated:
	hack/check-generated

bench: build
	CGO_ENABLED=$(WITH_SQL) go build -o bin/bench ./test/bench
	SASI=true JIT=4 CASSANDRA_HEAP=$${CASSANDRA_HEAP:-4g} hack/with-servers bin/bench $(BENCHFLAGS)

fuzz: build
	hack/fuzz $(FUZZTIME)

# Nothing can be downloaded from inside hack/isolated.
chaos: build
	for tool in java cassandra kafka java-11 cassandra-4.1; do hack/tool $$tool >/dev/null || exit; done
	go test -c -tags chaos,$(TAGS) -o dist/chaos.test ./test/chaos
	rm -rf dist/chaos-logs && mkdir dist/chaos-logs
	cd test/chaos && ../../hack/isolated ../../dist/chaos.test -test.v -test.timeout 2h -widerow ../../bin/widerow -logs ../../dist/chaos-logs $(TESTFLAGS)

include hack/cluster.mk
