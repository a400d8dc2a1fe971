"""All tables and pages: terminal text, Markdown, JSON, CSV, HTML and traces.

The layers below give records and `Note`s. `labels` has the names of rows and settings that every
output shares. A table is described as a `table.Table`, which `layout`, `markdown` and `html`
render.
"""
