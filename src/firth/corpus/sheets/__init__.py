"""What an Excel workbook holds: its parts, its cells and its tables. ECMA-376 defines them."""
