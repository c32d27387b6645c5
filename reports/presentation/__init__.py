"""Text, tables and charts that several formats share."""
