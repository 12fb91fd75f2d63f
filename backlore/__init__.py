"""The light core: readers, the warehouse, the search index and the command line."""
