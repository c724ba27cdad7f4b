# The one binary.
