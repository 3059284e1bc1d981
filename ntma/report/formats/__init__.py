"""Each format turns a described report into bytes."""
