# +argocd:skip-file-rendering
apiVersion: krmfn.dev/v1alpha1
kind: Render
metadata:
  name: staging
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  extends: ../../base/render.yaml
  mutators:
    - function: set-annotations
      config: {example.com/environment: staging}
