"""Plain functions of arrays: topic quality, effects, evaluation and the map. Nothing here reads a file."""
