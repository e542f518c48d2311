"""One module for each group of `ralph/*` requests. `service/methods.py` lists them."""
