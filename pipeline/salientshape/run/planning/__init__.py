"""From a source and what is stored of it to the batches of one run."""
