"""What a run found: the paper's claims with a verdict on each, as one page."""
