"""What `train` returns: a part of `paper/`, with its vocabulary, its checks and its storage."""
