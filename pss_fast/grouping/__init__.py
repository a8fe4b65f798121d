"""Documents -> groups, by template or by type."""
