"""Each module yields the blocks of some of the report's sections."""
