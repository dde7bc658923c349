#include "message/buffered_sends.hpp"

namespace tutti::message {

/// A packed message that has yet to leave.
struct BufferedSends::Parcel final : ListHook<>, Listener {
  explicit Parcel(BufferedSends& buffer) : owner(buffer), number(buffer.parcel_count_++) {}

  void on_done(const Request& /*send*/) override { owner.release(*this); }

  BufferedSends& owner;
  std::uint64_t number;
  std::byte* data = nullptr;
  Scratch automatic;
  Ref<const Object> keeper;
  const Request* send = nullptr;
  EndpointLock::Pin pin;  ///< The buffer belongs to the first endpoint.
};

class BufferedSends::Flush final : public Pooled<Flush>, public ListHook<> {
 public:
  explicit Flush(BufferedSends& buffer)
      : Pooled(buffer.endpoint_.pool()), buffer_(buffer), later_(buffer.parcel_count_) {}

  bool satisfied() const {
    return buffer_.parcels_.empty() || buffer_.parcels_.front().number >= later_;
  }
  void explain(Standstill& standstill) const override { buffer_.explain(standstill, later_); }

 private:
  void launch() override {
    if (satisfied()) {
      complete_at_once();
      return;
    }
    begin();
    buffer_.flushes_.push_back(*this);
  }

  BufferedSends& buffer_;
  std::uint64_t later_;  ///< The first parcel that is not waited for.
};

void BufferedSends::attach(Attachment attachment) {
  if (attached_) fail(ErrorClass::buffer, "a buffer is attached already; detach it first");
  attachment_ = attachment;
  attached_ = true;
}

BufferedSends::Attachment BufferedSends::detach() {
  endpoint_.progress().wait_until(
      [&] { return parcels_.empty(); },
      [this](Standstill& standstill) { explain(standstill, parcel_count_); });
  attached_ = false;
  return std::exchange(attachment_, {});
}

void BufferedSends::send(Endpoint& via, const Route& route, const SendBuffer& data,
                         const Object* keeper) {
  if (route.peer.rank == no_process) return;
  Pool& pool = endpoint_.pool();
  Scratch automatic(pool, attachment_.automatic ? data.bytes : 0);
  std::byte* room =
      attachment_.automatic || data.bytes == 0 ? automatic.data() : reserve(data.bytes);
  auto* parcel = pool.create<Parcel>(*this);
  parcel->data = room;
  parcel->keeper = keeper;
  parcel->automatic = std::move(automatic);
  parcels_.push_back(*parcel);
  datatype::pack(data, room);
  const Ref<Request> send = via.send_or_start(route, SendBuffer::raw(room, data.bytes), {});
  if (send && !send->done()) {
    parcel->send = send.get();
    if (&via != &endpoint_) parcel->pin = EndpointLock::Pin(via.lock());
    send->set_listener(*parcel);
  } else {
    release(*parcel);
  }
}

Ref<Request> BufferedSends::start_flush() {
  Ref<Request> flush = endpoint_.pool().create<Flush>(*this);
  flush->start();
  return flush;
}

void BufferedSends::explain(Standstill& standstill, std::uint64_t end) {
  for (const Parcel& parcel : parcels_) {
    if (parcel.number < end && parcel.send != nullptr) standstill.add(*parcel.send);
  }
  // It is buffered already, so advice on buffers would mislead.
  for (Want& want : standstill.wants) {
    if (want.kind == Want::Kind::standard_send) want.kind = Want::Kind::synchronous_send;
  }
}

std::byte* BufferedSends::reserve(Count bytes) {
  if (!attached_) {
    fail(ErrorClass::buffer, "a buffered send of {} bytes needs MPI_Buffer_attach first", bytes);
  }
  std::byte* room = find_room(bytes);
  while (room == nullptr && endpoint_.progress().poll()) room = find_room(bytes);
  if (room == nullptr) {
    fail(ErrorClass::buffer,
         "the attached buffer of {} bytes has no room for {} more, as it holds {} messages",
         attachment_.memory.size(), bytes, taken_.size());
  }
  taken_.emplace(room, bytes);
  cursor_ = room + bytes;
  return room;
}

// Circular, like the standard's model, so all that fits there fits here; but any gap will do.
std::byte* BufferedSends::find_room(Count bytes) const {
  std::byte* const first = attachment_.memory.data();
  std::byte* const last = first + attachment_.memory.size();
  for (std::byte* gap : {taken_.empty() ? first : cursor_, first}) {
    auto next = taken_.lower_bound(gap);
    for (; next != taken_.end() && next->first - gap < bytes; ++next) {
      gap = next->first + next->second;
    }
    if (last - gap >= bytes) return gap;
  }
  return nullptr;
}

void BufferedSends::release(Parcel& parcel) {
  const Ref<const Object> keeper = std::move(parcel.keeper);
  taken_.erase(parcel.data);
  parcel.unlink();
  endpoint_.pool().destroy(&parcel);
  while (!flushes_.empty() && flushes_.front().satisfied()) flushes_.pop_front().complete();
}

}  // namespace tutti::message
