"""Things to play with in JupyterLab."""
