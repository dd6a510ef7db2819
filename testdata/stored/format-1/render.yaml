apiVersion: krmfn.dev/v1alpha1
kind: Render
metadata:
  name: platform
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  releases:
  - name: shop
    chart: shop
    repository: http://127.0.0.1:8879
    version: 1.x
    valueFiles:
    - values.yaml
    output: shop.yaml
  - name: own
    chart: local
    output: own.yaml
