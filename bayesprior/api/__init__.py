"""What users call. Each method is one call into a lower layer."""
