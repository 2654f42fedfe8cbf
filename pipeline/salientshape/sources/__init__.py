"""Where photos come from; `kinds.py` lists the sources."""
