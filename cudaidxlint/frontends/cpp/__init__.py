"""libclang to the IR. The entry point is `api.lower`."""
