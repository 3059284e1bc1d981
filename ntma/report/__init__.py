"""Charts, highlights, tables and reports of a study."""
