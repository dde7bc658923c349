// The little that this module needs of a C library.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

/// Returns the kernel's result, which is the negated errno if the call fails.
static inline long system_call(long number, long first, long second, long third, long fourth) {
#if defined(__x86_64__)
  register long extra __asm__("r10") = fourth;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third), "r"(extra)
                   : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long call __asm__("x8") = number;
  register long result __asm__("x0") = first;
  register long x1 __asm__("x1") = second;
  register long x2 __asm__("x2") = third;
  register long x3 __asm__("x3") = fourth;
  __asm__ volatile("svc 0" : "+r"(result) : "r"(call), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return result;
#else
#error "system_call needs a form for this processor"
#endif
}

/// What follows `start` in `text`, or null if the text starts otherwise.
static inline const char* after(const char* text, const char* start) {
  for (; *start != '\0'; ++start, ++text) {
    if (*text != *start) return NULL;
  }
  return text;
}

static inline bool equals(const char* text, const char* other) {
  const char* rest = after(text, other);
  return rest != NULL && *rest == '\0';
}

static inline const char* file_name_of(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') name = path + 1;
  }
  return name;
}

enum { text_bytes = 4096 };

/// Always ends in a zero. What does not fit is left out.
typedef struct {
  size_t length;
  char letters[text_bytes];
} Text;

static inline void cut(Text* text, size_t length) { text->letters[text->length = length] = '\0'; }

static inline void append(Text* text, const char* more) {
  while (*more != '\0' && text->length + 1 < text_bytes) text->letters[text->length++] = *more++;
  cut(text, text->length);
}
