"""The results folder. Its journal holds the results, and its tables and CSVs are views of that for people."""
