"""The built-in task: an LSTM on frozen word vectors that classifies reviews."""
