# The operator, and a team's resources. Put this repository and the team's in place of git.example.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: widerow, namespace: flux-system}
spec: {url: "https://git.example/widerow.git", ref: {branch: main}, interval: 10m}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: widerow, namespace: flux-system}
spec:
  interval: 10m
  releaseName: widerow
  targetNamespace: widerow-system
  install: {createNamespace: true}
  chart:
    spec:
      chart: charts/widerow
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: widerow}
  values:
    image: {repository: registry.example/widerow}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: analytics, namespace: flux-system}
spec: {url: "https://git.example/analytics.git", ref: {branch: main}, interval: 1m}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: analytics, namespace: flux-system}
spec:
  interval: 10m
  retryInterval: 1m # until the CRDs are there
  sourceRef: {kind: GitRepository, name: analytics}
  path: ./manifests
  targetNamespace: analytics
  prune: true
  wait: true # Flux reads the conditions as they are
  timeout: 10m
