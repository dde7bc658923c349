// What the file tests share. Each job has its own file in the working directory.
#pragma once

#include "harness.h"

/// Collective the first time.
const char* file_name(void);
/// Opens that file on all ranks, as a new one that is deleted when it is closed, and whose errors
/// are fatal. `hints` has keys and values in turn and ends with NULL, or is NULL.
MPI_File scratch_file(const char* const* hints);
MPI_Info info_of(const char* const* hints);

/// `usual`, or a tenth of it if IO_TESTS_BRIEF is set, as it is in an emulated machine.
int scaled(int usual);

/// Shows each rank every `world_size`-th block of `length` elements.
void interleave(MPI_File file, int length, MPI_Datatype type, const char* representation);

/// Collective: reads the start of the file without MPI, and returns the file's size.
long long read_plainly(void* to, size_t bytes);

MPI_Count count_in(const MPI_Status* status, MPI_Datatype type);
MPI_Offset position_of(MPI_File file);
MPI_Offset size_of_file(MPI_File file);
