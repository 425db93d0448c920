"""Who leads whom. Read `evidence.py` first, then `significance.py` and `leads.py`."""
