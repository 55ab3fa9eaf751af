"""What is in memory: loaded models, their mounted adapters, and whose turn it is to use them."""
