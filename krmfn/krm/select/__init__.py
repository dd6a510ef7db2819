"""Choosing resources.

kpt and kustomize each have selectors of their own, and users' configs hold both: `kpt.Selector` matches literally,
and `kustomize.Target` by regular expressions. `by_name` spares trying each on every resource.
`labels` has Kubernetes' own label selectors.
"""
