"""A second front end over the same steps: Crossplane compositions, and krmfn as a composition function."""
