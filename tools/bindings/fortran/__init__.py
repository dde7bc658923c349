"""Turns the tables in api/ into mpif.h, the Fortran modules and their entry points."""
