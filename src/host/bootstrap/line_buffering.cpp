#include "host/bootstrap/line_buffering.hpp"

#include <stdio_ext.h>

#include <cstdio>

namespace tutti::host {

void buffer_output_by_line() {
  const std::size_t buffer_bytes = __fbufsize(stdout);
  const bool unbuffered = buffer_bytes == 1;
  if (unbuffered || __flbf(stdout) != 0) return;
  (void)std::fflush(stdout);
  char* buffer = nullptr;
  if (buffer_bytes > 0) {
    // With the buffer that it has used, glibc's putc and puts would overlook the new mode. This one
    // is never freed, as the stream outlives the library.
    static char* const fresh = new char[BUFSIZ];
    buffer = fresh;
  }
  (void)std::setvbuf(stdout, buffer, _IOLBF, BUFSIZ);
}

}  // namespace tutti::host
