"""Reading and writing data, covariances and graphs."""
