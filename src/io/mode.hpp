#pragma once

namespace tutti::io {

/// The bits of an access mode, with the standard ABI's values. Each ABI maps them to its own.
struct Mode {
  enum Bit : int {
    append = 1,
    create = 2,
    delete_on_close = 4,
    exclusive = 8,
    read_only = 16,
    read_write = 32,
    sequential = 64,
    unique_open = 128,
    write_only = 256,
  };

  bool has(Bit bit) const { return (bits & bit) != 0; }

  int bits = 0;
  int undefined_bits = 0;  ///< Those that are no mode in the ABI, as the program gave them.
};

enum class Whence { set, current, end };

}  // namespace tutti::io
