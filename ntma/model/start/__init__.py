"""Where training starts from: first topics, and first word embeddings."""
