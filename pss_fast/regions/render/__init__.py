"""Renders local HTML to screenshots, labelled with the regions that the DOM gives."""
