apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-krmfn
  annotations:
    meta.crossplane.io/description: Compose Helm charts, patches, Go templates, service bindings and Python.
spec:
  capabilities: [composition]
