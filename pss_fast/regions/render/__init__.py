"""Local HTML -> screenshots, with the regions that the DOM gives."""
