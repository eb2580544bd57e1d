"""What users pass as `data`, checked and brought into the forms that the core reads."""
