"""What a run found: tables and figures for a paper, and one page that explains them."""
