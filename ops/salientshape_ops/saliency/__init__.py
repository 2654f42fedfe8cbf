"""Single-image saliency methods; `methods.py` lists them."""
