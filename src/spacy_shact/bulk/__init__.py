"""Running a pipeline over a collection, for `apply`."""
