apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: apps.platform.example.org
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  scope: Namespaced
  group: platform.example.org
  names: {kind: App, plural: apps}
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string}
                replicas: {type: integer}
                size: {type: string, enum: [small, large]}
            status:
              type: object
              properties:
                databaseHost: {type: string}
                binding:
                  type: object
                  properties:
                    name: {type: string}
