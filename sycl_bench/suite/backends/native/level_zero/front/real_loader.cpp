// An empty library for the front to link against. At run time its name leads to the real loader.
