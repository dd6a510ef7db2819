apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: config
  namespace: flux
spec:
  url: https://git.example.com/config.git
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: app
  namespace: flux
spec:
  chart:
    spec:
      chart: app
      sourceRef:
        kind: GitRepository
        name: config
