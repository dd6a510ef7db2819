"""What krmfn knows about Kubernetes, mostly as tables.

Read `kinds` first: the built-in kinds. `operators` has further common ones, and `scopes` says which are namespaced.
`served_apis` and `removed_apis` say which version has which, `workloads` where pods stand, and `string_fields` which
fields take only strings. `secrets` reads Secrets, `helm_hooks` helm's annotations, and `variables` a container's `env`.
`twins` tells when two resources are the same to a cluster.
"""
