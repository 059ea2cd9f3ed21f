"""A long run with everything changing at once, against a model of where packets should go."""
