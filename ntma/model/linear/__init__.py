"""The linear side of a prediction: word evidence, its blend with attention, and the baseline."""
