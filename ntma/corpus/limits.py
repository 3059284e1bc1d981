"""Sizes beyond which an input is refused. docs/input-formats.md lists them."""

MAX_UPLOAD_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_MEMBERS = 200_000
MAX_JSON_DEPTH = 32
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_CLASSES = 1_000
