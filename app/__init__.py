"""The web app: layout and state only. Every number and figure comes from the `ntma` package."""
