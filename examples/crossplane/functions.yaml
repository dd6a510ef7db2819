apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-krmfn
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  package: registry.example.org/platform/function-krmfn:v0.1.0
