"""Files in and out: tables, LIBSVM data and models, and zerogap models."""
