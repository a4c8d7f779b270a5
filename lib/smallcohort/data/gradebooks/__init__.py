"""What learning platforms export, and how that becomes one row a student and one column a mark."""
