#pragma once

#include <cstdint>

namespace tutti::host {

/// What a file knows of an address. Either name may be null. They last as long as the process.
struct SourceLine {
  const char* source;
  int line;
  const char* function;
  std::uint64_t offset_in_function;
};

/// The interface of libtutti_lines.so. It is for one thread at a time.
struct LinesModule {
  static constexpr const char* symbol = "tutti_lines_module";

  struct File;
  /// Null if it cannot be read. It stays open.
  File* (*open)(const char* path);
  SourceLine (*find)(File* file, std::uint64_t address);
};

}  // namespace tutti::host
