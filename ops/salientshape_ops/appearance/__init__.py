"""Group appearance models; `models.py` lists them."""
