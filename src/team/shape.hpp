// What a call reads and writes at a given role.
#pragma once

#include <cstring>
#include <numeric>
#include <tutti/team/call.hpp>

namespace tutti::detail {

inline bool is_reduction(Kind kind) { return kind >= Kind::reduce && kind <= Kind::exscan; }

/// Whether the source has a block for each role.
inline bool divides_source(Kind kind) { return kind == Kind::scatter || kind == Kind::alltoall; }

/// Whether the destination has a block from each role.
inline bool divides_destination(Kind kind) {
  return kind == Kind::gather || kind == Kind::allgather || kind == Kind::alltoall;
}

inline bool sends(const Call& call, int role) {
  if (call.kind == Kind::bcast || call.kind == Kind::scatter) return role == call.root;
  return call.kind != Kind::barrier;
}

inline bool receives(const Call& call, int role) {
  switch (call.kind) {
    case Kind::barrier:
    case Kind::split: return false;
    case Kind::bcast: return role != call.root;
    case Kind::gather:
    case Kind::reduce: return role == call.root;
    case Kind::exscan: return role != 0;
    default: return true;
  }
}

/// Whether its destination takes the length of the root's source.
inline bool learns_count(const Call& call, int role) {
  return call.kind == Kind::bcast && call.receiver != nullptr && role != call.root;
}

/// Tells the plain form from the `v` forms with and without counts to expect.
inline int form_of(const Call& call) {
  return !call.varying ? 0 : call.receiver == nullptr ? 1 : 2;
}

inline Count sent_to(const Call& call, int role) {
  return call.varying && divides_source(call.kind) ? call.send_counts[role] : call.count;
}

inline Count received_from(const Call& call, int role) {
  return call.varying && divides_destination(call.kind) ? call.receive_counts[role] : call.count;
}

/// For a role that receives, in a team of `size`.
inline Count received_in_all(const Call& call, int size) {
  if (!divides_destination(call.kind)) return call.count;
  if (!call.varying) return call.count * size;
  return std::accumulate(call.receive_counts.begin(), call.receive_counts.end(), Count{0});
}

/// Like memmove, but the addresses may be null if there is nothing to copy.
inline void copy_bytes(void* to, const void* from, Count bytes) {
  if (bytes > 0 && to != from) std::memmove(to, from, static_cast<std::size_t>(bytes));
}

/// Uninitialised bytes.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(Count bytes) : bytes_(new std::byte[static_cast<std::size_t>(bytes)]) {}
  Scratch(const void* original, Count bytes) : Scratch(bytes) {
    copy_bytes(data(), original, bytes);
  }

  std::byte* data() const { return bytes_.get(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

}  // namespace tutti::detail
