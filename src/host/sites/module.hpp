#pragma once

#include <cstdint>

namespace tutti::host {

struct SourceLine {
  const char* source;  ///< Null if it is not known.
  int line;
};

/// The interface of libtutti_lines.so. It is for one thread at a time. Its names last for good.
struct LinesModule {
  static constexpr const char* symbol = "tutti_lines_module";

  struct File;
  /// Null if it cannot be read. It stays open.
  File* (*open)(const char* path);
  SourceLine (*find_line)(File* file, std::uint64_t address);
  /// The symbol, or null, and the distance from its start.
  const char* (*find_function)(File* file, std::uint64_t address, std::uint64_t* offset);
};

}  // namespace tutti::host
