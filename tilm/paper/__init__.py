"""What the paper computes, in plain PyTorch. Read it in the paper's order:

- `streams` and `text`: dated texts, and their words (section 3.1)
- `topics` and `history`: the Topic Generator and its History Extractor (3.3)
- `model`: the Influence Generator and the Sequence Generator (3.2, 3.4 and 3.5)
- `train`: the loss and the training loop (3.6)
- `sample`: Algorithm 1
- `metrics`: Algorithm 2 (4.2)
- `baselines`: the models that TILM is compared with (4.3)

`trial`, `perplexity` and `coherence` are our additions. `periods` and `stop_words` are helpers.
"""
