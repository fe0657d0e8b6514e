"""Several attempts at the same work, each in a clone, and the evidence of how they did."""
