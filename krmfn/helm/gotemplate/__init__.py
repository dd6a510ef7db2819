"""Reading and rewriting Go templates, without running them.

`lex` is the one lexer. On it, `parse` builds trees to read and `calls` rewrites single actions.
`scan.ChartScan` tells which of the watched `functions` a chart can call, from its `lexed` files and its `tpl_texts`.
`rewrite` makes the few changes that krmfn needs in helm's copy of a chart. `api_list` is the change that replaces
`.Capabilities.APIVersions`, and `guards` finds the resources that depend on that list. `tripwires` proves that a run
calls no watched function.
"""
