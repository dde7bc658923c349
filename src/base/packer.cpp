#include "base/packer.hpp"

#include "base/error.hpp"

namespace tutti {
namespace {

constexpr std::uint64_t more_follows = 0x80;

[[noreturn]] void refuse_message() {
  fail(ErrorClass::other, "a message between two of the job's processes is garbled");
}

}  // namespace

void Packer::put_number(std::uint64_t number) {
  for (; number >= more_follows; number >>= 7) bytes_ += static_cast<char>(number | more_follows);
  bytes_ += static_cast<char>(number);
}

void Packer::put(std::string_view text) {
  put(text.size());
  bytes_ += text;
}

void Packer::put(const std::map<std::string, std::string>& items) {
  put(items.size());
  for (const auto& [name, value] : items) {
    put(name);
    put(value);
  }
}

std::uint64_t Unpacker::get_number() {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    number |= (byte & ~more_follows) << shift;
    if (byte < more_follows) return number;
  }
  refuse_message();
}

/// Every item takes a byte at least, so a wrong length cannot ask for much memory.
std::size_t Unpacker::get_length() {
  const std::uint64_t length = get_number();
  if (length > rest_.size()) refuse_message();
  return length;
}

void Unpacker::get(std::string& text) {
  const std::size_t length = get_length();
  text = rest_.substr(0, length);
  rest_.remove_prefix(length);
}

void Unpacker::get(std::map<std::string, std::string>& items) {
  for (std::size_t left = get_length(); left > 0; --left) {
    std::string name;
    get(name);
    get(items[name]);
  }
}

}  // namespace tutti
