"""Read-only views of the record, shared by the CLI, the API and the pages."""
