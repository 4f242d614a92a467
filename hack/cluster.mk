# The image, a release's files and the end-to-end suite.

VERSION ?= $(shell sed -n 's/^appVersion: //p' charts/widerow/Chart.yaml)
IMAGE ?= localhost/widerow:$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
LDFLAGS = -s -w -X github.com/widerow/widerow/cmd/cli.release=$(VERSION)
ARCH ?= $(shell go env GOARCH)
# The public authorities, for servers whose Backend gives no tls.ca.
CA_BUNDLE ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem))

PROGRAMS = dist/linux-$(ARCH)

# $(call pack,PROGRAM,TAG,ARCHIVE)
pack = go run ./hack/image -program $(PROGRAMS)/$(1) -arch $(ARCH) -ca-bundle '$(CA_BUNDLE)' -tag $(2) -o $(3)

.PHONY: image-program image dist check-dist e2e-images e2e e2e-upgrade e2e-flux

image-program:
	LDFLAGS='$(LDFLAGS)' hack/build linux/$(ARCH)

image: image-program ## Build the container image into dist/widerow.tar, with no daemon
	$(call pack,widerow,$(IMAGE),dist/widerow.tar)

dist: image ## Build the archives, the chart package, the image and install.yaml into dist/release
	LDFLAGS='$(LDFLAGS)' hack/dist $(VERSION) $(IMAGE) $(PLATFORMS)

check-dist: ## Build a release for this machine, and use it outside the checkout
	$(MAKE) dist PLATFORMS=$$(go env GOOS)/$$(go env GOARCH)
	hack/check-dist $(VERSION)

e2e-images: image-program ## Build the two images that the end-to-end suite needs on the nodes
	$(call pack,widerow,localhost/widerow:e2e,dist/e2e-widerow.tar)
	GOOS=linux GOARCH=$(ARCH) go build -ldflags='$(LDFLAGS)' -o $(PROGRAMS)/agent ./test/e2e/agent
	$(call pack,agent,localhost/widerow-agent:e2e,dist/e2e-agent.tar)

E2E_TEST = TestCluster
E2E_IMAGES = widerow agent

e2e: $(if $(E2E_KUBECONFIG),,e2e-images) ## Run the end-to-end suite on a new one-node cluster (Linux, root), or on E2E_KUBECONFIG
	go test -c -tags e2e,$(TAGS) -o dist/e2e.test ./test/e2e
	helm=$$(hack/tool helm) && cd test/e2e && PATH="$$(dirname "$$helm"):$$PATH" \
	  $(if $(E2E_KUBECONFIG),E2E_KUBECONFIG='$(abspath $(E2E_KUBECONFIG))',../../hack/cluster $(E2E_IMAGES:%=../../dist/e2e-%.tar) --) \
	  ../../dist/e2e.test -test.run $(E2E_TEST) -test.timeout 30m $(TESTFLAGS)

RELEASED ?= 7c32ddd

e2e-upgrade: ## Upgrade a one-node cluster from the last release under load
	rm -rf dist/released && mkdir -p dist/released && git archive $(RELEASED) | tar -x -C dist/released
	CGO_ENABLED=0 go -C dist/released build -ldflags='-s -w' -o ../../$(PROGRAMS)/released/widerow .
	$(call pack,released/widerow,localhost/widerow:released,dist/e2e-released.tar)
	$(MAKE) e2e E2E_TEST=TestUpgrade E2E_IMAGES='$(E2E_IMAGES) released'

e2e-flux: ## Build Flux's controllers, and run them against a one-node cluster
	flux=$$(hack/tool flux) && E2E_FLUX=$$flux $(MAKE) e2e E2E_TEST=TestFlux
