#include "fortran/copies.hpp"

#include <cstring>

// NOLINTNEXTLINE(readability-identifier-naming): src/abi/private_calls.cpp defines it.
extern "C" int MPIR_Stage_request(MPI_Request request, void (*load)(void*), void (*store)(void*),
                                  void (*discard)(void*), void* state);

namespace tutti::fortran {
namespace {

enum class Direction : unsigned char { in, out };

/// Moves `length` bytes from `offset` on, between a section and its copy.
template <Direction direction>
void move_bytes(const Section& section, char* copy, std::ptrdiff_t offset, std::ptrdiff_t length) {
  copy += offset;
  section.for_each_line(offset, length, [&](const Section::Line& line) {
    for (std::ptrdiff_t index = 0; index < line.count; ++index, copy += line.bytes) {
      char* place = section.first + line.place + index * line.stride;
      std::memcpy(direction == Direction::in ? copy : place,
                  direction == Direction::in ? place : copy, static_cast<std::size_t>(line.bytes));
    }
  });
}

}  // namespace

// An output is loaded too, as the call may work in place.
void* Copies::add(const Section& section, Pieces received) {
  char* bytes = new char[static_cast<std::size_t>(section.bytes())];
  copies_.push_back({section, std::move(received), std::unique_ptr<char[]>(bytes)});
  move_bytes<Direction::in>(section, bytes, 0, section.bytes());
  return bytes;
}

void Copies::load() const {
  for (const Copy& copy : copies_) {
    move_bytes<Direction::in>(copy.section, copy.bytes.get(), 0, copy.section.bytes());
  }
}

void Copies::store() const {
  for (const Copy& copy : copies_) {
    for (const Piece& piece : copy.received) {
      move_bytes<Direction::out>(copy.section, copy.bytes.get(), piece.offset, piece.bytes);
    }
  }
}

void Copies::entrust(std::unique_ptr<Copies> copies, MPI_Request request) {
  MPIR_Stage_request(
      request, [](void* own) { static_cast<Copies*>(own)->load(); },
      [](void* own) { static_cast<Copies*>(own)->store(); },
      [](void* own) { delete static_cast<Copies*>(own); }, copies.release());
}

}  // namespace tutti::fortran
