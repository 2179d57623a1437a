"""The stored record. Each module defines its tables and the queries on them; callers own the transaction."""
