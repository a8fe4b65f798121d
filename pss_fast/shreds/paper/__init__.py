"""The shred clustering paper: strips sorted into pages by the layout of Chinese text."""
