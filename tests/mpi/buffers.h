// Message buffers whose contents can be checked, and the memory that a process holds.
#pragma once

#include <stddef.h>

#include "harness.h"

/// What a new buffer is filled with, and what bytes that no message should reach must still hold.
enum { untouched_byte = 0xee };

/// Whole pages of `untouched_byte`, with at least one byte to spare after `bytes`.
unsigned char* new_buffer(size_t bytes);
/// A new buffer that holds the pattern of `seed`, and is read-only, as a send buffer may be.
unsigned char* new_message(size_t bytes, int seed);
void make_read_only(void* buffer, size_t bytes);
void make_writable(void* buffer, size_t bytes);
void free_buffer(void* buffer, size_t bytes);

/// The pattern has no short period, so a piece in the wrong place shows.
void write_pattern(unsigned char* buffer, size_t bytes, int seed);

/// Checks for the pattern of `seed`, followed by an untouched byte.
#define CHECK_MESSAGE(buffer, bytes, seed) check_message(__FILE__, __LINE__, buffer, bytes, seed)
void check_message(const char* file, int line, const unsigned char* buffer, size_t bytes, int seed);

/// The bytes that a line such as "VmHWM:" gives in a file such as /proc/self/status.
long long memory_figure(const char* path, const char* label);
