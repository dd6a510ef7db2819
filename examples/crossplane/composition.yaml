apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: app
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: App
  mode: Pipeline
  pipeline:
    - step: chart
      functionRef: {name: function-krmfn}
      input:
        apiVersion: krmfn.dev/v1alpha1
        kind: Render
        spec:
          releases:
            - name: ${xr.metadata.name}
              chart: charts/web
              values:
                image: ${xr.spec.image}
                replicas: ${xr.spec.replicas:-1}
          mutators:
            - function: set-annotations
              config: {example.org/app: "${xr.metadata.namespace}/${xr.metadata.name}"}
    - step: database
      functionRef: {name: function-krmfn}
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        resources:
          - name: database
            base:
              apiVersion: sql.example.org/v1
              kind: Database
              spec:
                forProvider: {engine: postgresql, storageGB: 10}
            patches:
              - fromFieldPath: spec.size
                toFieldPath: spec.forProvider.storageGB
                transforms:
                  - type: map
                    map: {small: 10, large: 100}
              - fromFieldPath: metadata.name
                toFieldPath: spec.writeConnectionSecretToRef.name
                transforms:
                  - type: string
                    string: {type: Format, fmt: "%s-database"}
              - type: ToCompositeFieldPath
                fromFieldPath: status.atProvider.host
                toFieldPath: status.databaseHost
    - step: binding
      functionRef: {name: function-krmfn}
      input:
        apiVersion: fn.crossplane.servicebinding.io/v1alpha1
        kind: Decorator
        config:
          bindingSecretOverrides: {type: postgresql}
    # With no input, function-krmfn is auto-ready.
    - step: ready
      functionRef: {name: function-krmfn}
