"""The self-contained HTML report: a page is built as records, then rendered by one template.

A new page is a function that returns a `page.Page`, for `page.render`. Its charts are
`charts.Rows`, or any Plotly figure as a `charts.Plot`.
"""
