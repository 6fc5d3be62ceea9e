"""What the five kernel models share: from parameters to a dual, and from its solution to a model."""
