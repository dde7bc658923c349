#include "buffers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static size_t padded(size_t bytes) { return (bytes / page_size() + 1) * page_size(); }

unsigned char* new_buffer(size_t bytes) {
  unsigned char* buffer = aligned_alloc(page_size(), padded(bytes));
  CHECK(buffer != NULL);
  return memset(buffer, untouched_byte, padded(bytes));
}

unsigned char* new_message(size_t bytes, int seed) {
  unsigned char* buffer = new_buffer(bytes);
  write_pattern(buffer, bytes, seed);
  make_read_only(buffer, bytes);
  return buffer;
}

void make_read_only(void* buffer, size_t bytes) {
  CHECK_EQUAL(mprotect(buffer, padded(bytes), PROT_READ), 0);
}

void make_writable(void* buffer, size_t bytes) {
  CHECK_EQUAL(mprotect(buffer, padded(bytes), PROT_READ | PROT_WRITE), 0);
}

void free_buffer(void* buffer, size_t bytes) {
  make_writable(buffer, bytes);
  free(buffer);
}

static uint64_t pattern_word(size_t offset, int seed) {
  const uint64_t mixed = (offset + 1 + ((uint64_t)seed << 33)) * 0x9e3779b97f4a7c15U;
  return mixed ^ (mixed >> 32);
}

void write_pattern(unsigned char* buffer, size_t bytes, int seed) {
  size_t offset = 0;
  uint64_t word;
  for (; offset + sizeof word <= bytes; offset += sizeof word) {
    word = pattern_word(offset, seed);
    memcpy(buffer + offset, &word, sizeof word);
  }
  word = pattern_word(offset, seed);
  memcpy(buffer + offset, &word, bytes - offset);
}

void check_message(const char* file, int line, const unsigned char* buffer, size_t bytes,
                   int seed) {
  size_t offset = 0;
  uint64_t word = pattern_word(offset, seed);
  while (offset + sizeof word <= bytes && memcmp(buffer + offset, &word, sizeof word) == 0) {
    offset += sizeof word;
    word = pattern_word(offset, seed);
  }
  if (offset + sizeof word <= bytes || memcmp(buffer + offset, &word, bytes - offset) != 0) {
    fail_at(file, line, "a message of %zu bytes is wrong in the word at %zu", bytes, offset);
  }
  if (buffer[bytes] != untouched_byte) {
    fail_at(file, line, "a message of %zu bytes ran past its end", bytes);
  }
}

long long memory_figure(const char* path, const char* label) {
  FILE* file = fopen(path, "r");
  CHECK(file != NULL);
  long long kibibytes = -1;
  char line[256];
  while (fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, label, strlen(label)) == 0)
      kibibytes = strtoll(line + strlen(label), NULL, 10);
  }
  fclose(file);
  CHECK(kibibytes >= 0);
  return kibibytes * kibibyte;
}
