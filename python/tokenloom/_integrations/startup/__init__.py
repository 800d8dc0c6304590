"""The folder that `tokenloom run` puts on `PYTHONPATH`, for the sake of its `sitecustomize`."""
