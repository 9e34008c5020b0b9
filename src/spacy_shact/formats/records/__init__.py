"""Corpora of records: JSON, CSV and Parquet."""
