"""Masked language modelling with a residual BiLSTM. Start at `training`."""
