"""The helm program, and only that.

`template.Templater` is the entry point: it runs `helm template` for one chart and one set of values. `binary` starts
helm, `call` gives its arguments, `environment` its variables, and `chart_copy` its chart. `output` turns what it prints
into resources, and `stderr` into messages. `choose` finds a helm whose `version` will do, or installs one.
`verify` checks signatures, and `own_chart` runs the charts that krmfn makes itself.
"""
