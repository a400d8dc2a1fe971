"""All wording, tables and pages: terminal text, Markdown, JSON, CSV, HTML and traces.

The layers below give records and `Reason`s. `sentences` has the words for each reason, and
`labels` the names of rows and settings that every output shares. A table is described as a
`table.Table`, which `layout`, `markdown` and `html` render.
"""
