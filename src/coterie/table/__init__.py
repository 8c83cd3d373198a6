"""From a file or frame to features, and back to a file. It imports no clustering code.

to cells     opening chooses between read (whole) and stream, within budget and limits; they use
             files, frames, encodings, delimited, workbook, and the pieces of text and Parquet
to a table   layout finds the header and the extra_rows among the cells
to values    schema gives each column one of the formats (numbers, notations, dates) and roles
to features  scaling learns a preparation; reading settles how new rows are read for one
from lines   ledger adds them up by keys for a rollup, and rolled makes its table
to files     the write modules; fields and the *_file modules are a model's JSON
"""
