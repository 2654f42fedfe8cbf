"""What is done to a keyword's photos together, as tasks.

Whatever reads a photo's vectors is mapped over spans of batches. A reduction sees a few numbers
per photo, and the vectors of a bounded sample.
"""
