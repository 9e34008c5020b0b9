"""`train-curve`: cross-validated scores at several sizes of a corpus."""
