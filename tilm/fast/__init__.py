"""What `paper/` computes, sooner. Tests hold each part to its plain form.

The networks come in through `shortcuts`, and Algorithms 1 and 2 through `sampler` and `ngrams`.
"""
