"""Sparing runs of helm, with no secret readable in the cache. `read` is where a render asks.

`output` holds what a release gives on every run, and `with_holes` what it gives apart from its generated values. Both
keep a `stored` form of the output. All that may hold a user's secret goes through `sealed`. `inputs` has the key.
"""
