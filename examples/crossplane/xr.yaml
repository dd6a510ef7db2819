apiVersion: platform.example.org/v1alpha1
kind: App
metadata:
  name: shop
  namespace: team-a
  annotations:
    # With kpt, only what it composes goes to the cluster.
    config.kubernetes.io/local-config: "true"
spec:
  image: registry.example.org/shop:1.4.2
  replicas: 3
  size: large
