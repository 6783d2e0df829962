"""PyTorch Geometric on a GPU, with histories or with samples, for Hindsight to be timed against."""
