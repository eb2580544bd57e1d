"""Text formats for graphs. Each has `parse(text, kind) -> Parts` and `render(parts) -> str`."""
