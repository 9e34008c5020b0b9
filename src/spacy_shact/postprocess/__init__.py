"""What is made of a Doc's results, with no model: entities, redacted text and trees."""
