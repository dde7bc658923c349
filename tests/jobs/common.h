#pragma once

#include "harness.h"

/// Spawns the program of child.c, with the last rank as the root.
MPI_Comm spawn_children(MPI_Comm comm, int count, const char* role, MPI_Info info);
char* child_program(void);

MPI_Info info_with(const char* key, const char* value);

/// Both groups of an intercommunicator call it; one of them is `high`. It checks messages,
/// collectives, windows and new communicators between them.
void work_together(MPI_Comm intercomm, bool high);
/// Every rank sends every other a message, and checks what it gets.
void greet_everybody(MPI_Comm comm);
