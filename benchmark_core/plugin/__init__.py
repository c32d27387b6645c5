"""What plugin authors import, and the registry that finds their plugins."""
