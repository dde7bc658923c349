#pragma once

#include <optional>

#include "os/mapped_file.hpp"

namespace tutti::cli {

/// The bytes of a file that the user names. A regular one may have any size; a pipe is copied.
class InputFile {
 public:
  /// Throws a CommandError.
  explicit InputFile(const std::string& path);

  std::string_view bytes() const { return mapping_->bytes(); }
  /// By which another process finds the same bytes, while this one lives.
  std::string lasting_path() const { return os::path_of(file_); }

  /// Puts other bytes in their place, which `write` hands to the function that it is given.
  template <class Writer>
  void replace(Writer write) {
    os::Descriptor copy = make_memory_file();
    write([&](std::string_view bytes) { append(copy, bytes); });
    file_ = std::move(copy);
    mapping_.emplace(file_);
  }

 private:
  static os::Descriptor make_memory_file();
  static void append(const os::Descriptor& file, std::string_view bytes);

  os::Descriptor file_;
  std::optional<os::MappedFile> mapping_;
};

}  // namespace tutti::cli
