"""The Python front end: interprets a claim's own source on symbolic values, and replays it in CPython."""
