"""Each coding client: where its transcripts are, how they are read, and how it is set up."""
