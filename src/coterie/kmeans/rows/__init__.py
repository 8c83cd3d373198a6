"""Where the rows live. Lloyd's loop sees them only through `Rows`."""
