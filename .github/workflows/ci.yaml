name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    # The suite takes about 27 minutes on two cores, after the installs and the linter.
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Each version is here once. The image's Node, 24, takes the oldest Kubernetes and the newest.
        include:
          - { kubernetes: '1.29', node: '24' }
          - { kubernetes: '1.34', node: '20.19' }
          - { kubernetes: '1.35', node: '22' }
          - { kubernetes: '1.36', node: '26' }
          - { kubernetes: '1.37', node: '24' }
    env:
      CAINJECTOR_KUBERNETES_VERSION: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The tests install their tools with it. A Kubernetes that conda-forge lacks comes from its envtest release.
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - run: .ci/run

  cluster:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CAINJECTOR_TEST_IMAGE: cainjector:ci
      CAINJECTOR_TEST_ETCD_IMAGE: registry.k8s.io/etcd:3.6.4-0
      CAINJECTOR_TEST_PREVIOUS_IMAGE: cainjector:previous
      CAINJECTOR_TEST_PREVIOUS_CHART: previous/charts/cainjector
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check out the previous release
        uses: actions/checkout@v5
        with:
          # 0.2.0
          ref: 6258647bfdae6401c46ca081a1794f5f48521ad3
          path: previous
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: '24'
          cache: npm
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          cluster_name: cainjector
      - name: Build both images, and load them
        run: |
          docker build --tag "$CAINJECTOR_TEST_IMAGE" .
          docker build --tag "$CAINJECTOR_TEST_PREVIOUS_IMAGE" previous
          kind load docker-image --name cainjector "$CAINJECTOR_TEST_IMAGE" "$CAINJECTOR_TEST_PREVIOUS_IMAGE"
          kind get kubeconfig --name cainjector > "$RUNNER_TEMP/kubeconfig"
      - run: npm ci
      - run: npm run test:cluster
        env:
          CAINJECTOR_TEST_KUBECONFIG: ${{ runner.temp }}/kubeconfig
