"""The position encodings, one scheme a file. Start with `sinusoidal.py`, and then `rotary.py`.

Each function checks its arguments and then states its formula. `large.py` gets the same results
sooner for large arrays, and can be left unread.
"""
