#pragma once

#include <optional>

#include "io/shared_counter.hpp"
#include "io/storage.hpp"

namespace tutti::io {

/// What keeps the accesses of atomic mode apart: the file system's locks on bytes, or where those
/// are missing or hold only within a host, one ticket lock for the whole file.
class Locks {
 public:
  /// Collective. It tries the file system's locks out, as a mount does not say what they are worth.
  Locks(const Members& members, Storage& storage, bool writable);

  /// Keeps the other members and threads out of a region, which is not empty. Its holder must not
  /// wait for another rank's call.
  class Guard {
   public:
    Guard(Locks& locks, const Region& region, Direction direction);
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard();

   private:
    bool try_to_lock_bytes(Direction direction);

    Locks& locks_;
    Offset start_;
    Count bytes_;
  };

 private:
  struct Tickets {
    explicit Tickets(const Members& members);

    SharedCounter drawn;
    SharedCounter served;
  };

  message::Progress& progress_;
  Storage& storage_;
  std::optional<Tickets> tickets_;
  bool bytes_are_locked_ = false;  ///< The file system does not tell this rank's threads apart.
};

}  // namespace tutti::io
