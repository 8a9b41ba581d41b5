"""Train, apply and evaluate classifiers of whole images."""
