# docs/development.md explains these targets. hack/tool installs what they need on first use.

export CGO_ENABLED := 0

PACKAGES ?= ./...
TESTFLAGS ?=
BENCHFLAGS ?=
FUZZTIME ?= 1m

.PHONY: build demo test lint generate check-generated bench chaos fuzz

build:
	go build -o bin/widerow .

demo: build
	@exec bin/widerow demo

test:
	assets=$$(hack/tool envtest) && zipkin=$$(hack/tool zipkin) && helm=$$(hack/tool helm) && promtool=$$(hack/tool promtool || true) && \
		web=$$(hack/tool web || true) && chromium=$$(hack/tool chromium || true) && \
		KUBEBUILDER_ASSETS=$$assets WIDEROW_TEST_ZIPKIN_JAR=$$zipkin WIDEROW_TEST_HELM=$$helm WIDEROW_TEST_PROMTOOL=$$promtool \
		WIDEROW_TEST_WEB=$$web WIDEROW_TEST_CHROMIUM=$$chromium hack/with-servers go test -vet=off -p 3 -timeout 20m $(TESTFLAGS) $(PACKAGES)

lint:
	go vet -tags e2e,chaos ./...
	tool=$$(hack/tool golangci-lint) && "$$tool" run ./...
	tool=$$(hack/tool actionlint) && "$$tool"

generate:
	tool=$$(hack/tool controller-gen) && "$$tool" object crd rbac:roleName=widerow paths=./api/... paths=./controllers/... \
		output:crd:dir=config/crd/bases output:rbac:dir=config/rbac
	$(MAKE) chart-crds
	go run ./hack/reference config/crd/bases docs/reference

check-generated:
	hack/check-generated

bench: build
	go build -o bin/bench ./test/bench
	SASI=true JIT=4 CASSANDRA_HEAP=$${CASSANDRA_HEAP:-2g} hack/with-servers bin/bench $(BENCHFLAGS)

fuzz: build
	hack/fuzz $(FUZZTIME)

# Nothing can be downloaded from inside hack/isolated.
chaos: build
	for tool in java cassandra kafka java-11 cassandra-4.1; do hack/tool $$tool >/dev/null || exit; done
	go test -c -tags chaos -o dist/chaos.test ./test/chaos
	rm -rf dist/chaos-logs && mkdir dist/chaos-logs
	cd test/chaos && ../../hack/isolated ../../dist/chaos.test -test.v -test.timeout 2h -widerow ../../bin/widerow -logs ../../dist/chaos-logs $(TESTFLAGS)

include hack/cluster.mk
