"""The paper's models. Read `generators`, then `conditioning`, `training` and `sampling`."""
