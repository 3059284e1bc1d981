"""One module a command, each with `SUMMARY`, `add_arguments` and `run`."""
