"""Turns the tables in api/ into mpi.h and the library's entry points."""
