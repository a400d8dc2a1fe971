// An empty library for the interposer to link against. At run time its name is the real loader's.
