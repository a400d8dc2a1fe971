"""The self-contained HTML report: a page is built as records, then rendered by one template."""
