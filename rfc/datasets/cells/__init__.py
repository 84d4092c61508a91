"""What a column's cells mean: gaps, amounts, dates and categories, as people write them."""
