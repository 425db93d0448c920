"""Beyond the paper: a model built to forecast. Start at `fitting`."""
