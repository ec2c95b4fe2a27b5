"""Table files as people really save them: CSV, TSV, Excel and Parquet."""
