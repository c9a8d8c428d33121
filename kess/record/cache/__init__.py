"""The caches in .kess/. Each can be deleted, and none that came with a clone is believed.

- `marks`: a number for each file that changes when the file does. The caches are keyed on these.
- `values`: small JSON values, such as the open threads or what was spent.
- `tables`: a row for each conversation or page, in SQLite.
- `seal`: the guard on every folder that holds a database.
"""

from kess.record.cache.values import of_each, remembered

__all__ = ["of_each", "remembered"]
