"""What `stepmark new` writes."""
