name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: mamba-org/setup-micromamba@v2
    - run: make lint
    - run: make check-generated

  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: ./.github/actions/data
      with:
        repository: ${{ vars.TEST_DATA_REPOSITORY }}
    - run: make test

  servers:
    name: ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [test-integration, test-sql, test-race]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: ./.github/actions/data
      with:
        repository: ${{ vars.TEST_DATA_REPOSITORY }}
    - uses: mamba-org/setup-micromamba@v2
    - uses: actions/setup-node@v4
      with:
        node-version: 20
    - name: Refresh the package lists, for promtool
      run: sudo apt-get update -qq
    - run: make ${{ matrix.target }}

  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: ./.github/actions/data
      with:
        repository: ${{ vars.TEST_DATA_REPOSITORY }}
    - uses: mamba-org/setup-micromamba@v2
    - uses: helm/kind-action@v1
      with:
        cluster_name: kind
    - name: Start Cassandra and Kafka
      run: kubectl apply -f config/samples/kind/servers.yaml
    - name: Build and load the images
      run: |
        make e2e-images
        kind load image-archive dist/e2e-widerow.tar
        kind load image-archive dist/e2e-agent.tar
    - name: Wait for Cassandra and Kafka
      run: |
        kubectl --namespace widerow-servers rollout status statefulset/cassandra --timeout=10m
        kubectl --namespace widerow-servers rollout status statefulset/kafka --timeout=10m
    - name: Run the suite
      run: |
        kind get kubeconfig > "$RUNNER_TEMP/kubeconfig"
        make e2e E2E_KUBECONFIG="$RUNNER_TEMP/kubeconfig"
