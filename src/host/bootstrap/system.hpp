#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tutti::host {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void close();

 private:
  int number_ = -1;
};

/// Both ends are close-on-exec.
struct Pipe {
  Descriptor reader;
  Descriptor writer;
};
Pipe make_pipe();

/// Tells one open file, pipe or terminal from another.
struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  bool operator==(const FileIdentity&) const = default;
};
/// Nothing if the descriptor is not open.
std::optional<FileIdentity> identify(int descriptor);

/// Throws an Error that reads "cannot ACTION: REASON", with the reason that errno gives.
[[noreturn]] void fail_to(std::string_view action);

/// Takes over what a system call returned, or fails to do `action`.
Descriptor checked_descriptor(int result, std::string_view action);

/// Waits for room even if the descriptor does not block. False, with errno set, on an error.
bool write_all(int descriptor, std::string_view bytes);

/// The text of a small file, as in /proc or /sys. Empty if it cannot be read.
std::string read_file(const std::string& path);

/// `ulimit -f`, in bytes. Making a file larger raises SIGXFSZ, which explains nothing.
std::int64_t file_size_limit();

/// Whether a page of a shared file can be refused at its first touch, which is a SIGBUS.
bool forbids_overcommit();

/// Removes the text up to the next `separator`, and that too, from `text`, and returns the former.
std::string_view take_field(std::string_view& text, char separator);

/// The number that `text` starts with, or -1.
long leading_number(std::string_view text);

/// For names that must differ between jobs; not for secrets.
std::uint64_t random_bits();

/// The name of this host, found without DNS.
std::string host_name();

}  // namespace tutti::host
