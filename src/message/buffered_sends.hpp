#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "message/endpoint.hpp"

namespace tutti::message {

/// The buffer of MPI_Buffer_attach, and the messages on their way out of it.
class BufferedSends {
 public:
  explicit BufferedSends(Endpoint& endpoint) : endpoint_(endpoint) {}
  BufferedSends(const BufferedSends&) = delete;
  BufferedSends& operator=(const BufferedSends&) = delete;
  /// No message may be on its way.
  ~BufferedSends() = default;

  struct Attachment {
    std::span<std::byte> memory;
    bool automatic = false;  ///< MPI_BUFFER_AUTOMATIC: memory is allocated as needed.
  };

  /// Throws if a buffer is attached already.
  void attach(Attachment attachment);
  /// Waits until every message has left. Returns an empty attachment if there was none.
  Attachment detach();

  bool is_attached() const { return attached_; }
  bool is_automatic() const { return attachment_.automatic; }

  /// MPI_Bsend. Throws ErrorClass::buffer if there is no room. `keeper` is the object that this
  /// buffer is a part of, if any, and lives until the message has left.
  void send(const Route& route, const SendBuffer& data, const Object* keeper = nullptr) {
    send(endpoint_, route, data, keeper);
  }
  /// The same, for a communicator on any endpoint of the rank.
  void send(Endpoint& via, const Route& route, const SendBuffer& data,
            const Object* keeper = nullptr);

  /// Completes when the messages that are buffered now have left.
  Ref<Request> start_flush();

 private:
  struct Parcel;
  class Flush;

  /// The parcels whose numbers are below `end`.
  void explain(Standstill& standstill, std::uint64_t end);
  std::byte* reserve(Count bytes);
  std::byte* find_room(Count bytes) const;
  void release(Parcel& parcel);

  Endpoint& endpoint_;
  Attachment attachment_;
  bool attached_ = false;
  IntrusiveList<Parcel> parcels_;  ///< Oldest first.
  IntrusiveList<Flush> flushes_;
  std::map<std::byte*, Count> taken_;  ///< The parts of the attached memory that are in use.
  std::byte* cursor_ = nullptr;        ///< The end of the part that was taken last.
  std::uint64_t parcel_count_ = 0;
};

}  // namespace tutti::message
